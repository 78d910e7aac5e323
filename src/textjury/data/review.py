"""An audit as a table that a person can correct in a spreadsheet, and train from again."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from textjury.data.cells import as_text
from textjury.data.labelled import Labelled
from textjury.data.names import JSON_SOURCE
from textjury.evaluation.audit import Suspect

ADDED_COLUMNS = ("audit_row", "audit_score", "audit_suggestion", "audit_duplicate_of")


def review_table(data: Labelled, suspects: Sequence[Suspect], format: str) -> pl.DataFrame:
    """Every row and column of the source, for writing in `format`: the suspects first, then the rest in their order."""
    table, label = data.table.frame, data.columns.labels[0]
    places = data.rows[[suspect.row for suspect in suspects]]
    suggestions = pl.Series([suspect.suggested for suspect in suspects], dtype=data.labels.dtype)
    firsts = [data.row_numbers.item(suspect.duplicates[0]) if suspect.duplicates else None for suspect in suspects]

    # A suggestion is written as the label's column has it, so that it can be pasted there.
    has_lists = format in ("json", "jsonl", "parquet")
    if table[label].dtype.is_nested() and not has_lists:
        labels = table[label].cast(pl.List(pl.String))
        table = table.with_columns(_as_cells(labels, None) if data.labels.dtype == pl.List else labels.list.first())
    if suggestions.dtype == pl.List and not table[label].dtype.is_nested():
        separator = None if data.table.frame[label].dtype.is_nested() else data.columns.label_separator
        suggestions = _as_cells(suggestions, separator)

    order = np.concatenate([places, np.setdiff1d(np.arange(table.height), places)])
    scores = pl.Series([suspect.score for suspect in suspects], dtype=pl.Float64).round(6)
    names = pl.Series(data.table.row_names(order).tolist())
    found = names, scores, suggestions, pl.Series(firsts, dtype=names.dtype)
    filled = (column.extend_constant(None, len(order) - len(column)) for column in found)
    added = pl.DataFrame(dict(zip(ADDED_COLUMNS, filled, strict=True)))
    if set(ADDED_COLUMNS) & set(table.columns) or not format.startswith("json"):
        table = table.drop(*ADDED_COLUMNS, JSON_SOURCE, strict=False)  # an earlier audit's columns are out of date
    table = table[order].hstack(added) if JSON_SOURCE in table.columns else added.hstack(table[order])
    return pl.DataFrame([_never_a_formula(column) for column in table]) if format in ("csv", "tsv") else table


def _as_cells(lists: pl.Series, separator: str | None) -> pl.Series:
    """Joined or, without a separator, written as `["a","b"]`, which the reader knows and which can be empty."""
    lists = lists.cast(pl.List(pl.String))
    if separator:
        return lists.list.join(separator)
    item = pl.element()
    quote = pl.when(item.str.contains('"')).then(pl.lit("'")).otherwise(pl.lit('"'))
    return ("[" + lists.list.eval(quote + item + quote).list.join(",") + "]").rename(lists.name)


def _never_a_formula(column: pl.Series) -> pl.Series:
    """A space before the cells that a spreadsheet would compute. Training ignores it, in a text and in a label."""
    column = as_text(column, ",") if column.dtype.is_nested() else column
    if column.dtype != pl.String:
        return column
    risky = column.str.contains(r"^[\t\r]*[=+\-@]") & ~column.str.contains(r"^-\d+(\.\d+)?$")
    return (" " + column).zip_with(risky.fill_null(False), column).rename(column.name)
