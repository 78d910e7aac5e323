"""An audit as a table that a person can correct in a spreadsheet, and train from again."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from textjury.data.cells import as_json
from textjury.data.labelled import Labelled
from textjury.data.names import AUDIT, JSON_SOURCE
from textjury.evaluation.audit import Suspect
from textjury.model.inputs import encode_labels


def review_table(data: Labelled, suspects: Sequence[Suspect], format: str) -> pl.DataFrame:
    """Every row and column of the source, for writing in `format`: the suspects first, then the rest in their order."""
    table, label = data.table.frame, data.columns.labels[0]
    places = data.rows[[suspect.row for suspect in suspects]]
    suggestions = pl.Series([suspect.suggested for suspect in suspects], dtype=_type_of(data.labels))
    firsts = [data.row_numbers.item(suspect.duplicates[0]) if suspect.duplicates else None for suspect in suspects]

    # A suggestion is written as the label's column has it, so that it can be pasted there.
    if suggestions.dtype == pl.List and (label_set := encode_labels(data.labels)[0]).is_positional:
        flags = [[int(place in row) for place in label_set.classes] for row in suggestions.to_list()]
        suggestions = pl.Series(flags, dtype=pl.List(pl.Int64))
    given = table.get_column(label, default=suggestions)
    if label in table and given.dtype == pl.List and format not in ("json", "jsonl", "parquet"):
        table = table.with_columns(as_cells(given, None) if data.labels.dtype == pl.List else given.list.first())
    if suggestions.dtype == pl.List and not (given.dtype == pl.List and format in ("json", "jsonl", "parquet")):
        suggestions = as_cells(suggestions, None if given.dtype == pl.List else data.columns.label_separator)

    order = np.concatenate([places, np.setdiff1d(np.arange(table.height), places)])
    scores = pl.Series([suspect.score for suspect in suspects], dtype=pl.Float64).round(6)
    names = pl.Series(data.table.row_names(order).tolist())
    found = names, scores, suggestions, pl.Series(firsts, dtype=names.dtype)
    filled = (column.extend_constant(None, len(order) - len(column)) for column in found)
    added = pl.DataFrame(dict(zip(AUDIT, filled, strict=True)))
    if set(AUDIT) & set(table.columns) or not format.startswith("json"):
        table = table.drop(*AUDIT, JSON_SOURCE, strict=False)  # an earlier audit's columns are out of date
    return table[order].hstack(added) if JSON_SOURCE in table.columns else added.hstack(table[order])


def _type_of(labels: pl.Series) -> pl.DataType:
    return pl.List(pl.Int64) if labels.dtype == pl.List(pl.Boolean) else labels.dtype  # places in lists of flags


def as_cells(lists: pl.Series, separator: str | None) -> pl.Series:
    """Joined or, without a separator, written as `["a","b"]`, which the reader knows and which can be empty."""
    if separator:
        return lists.cast(pl.List(pl.String)).list.join(separator)
    return as_json(lists)
