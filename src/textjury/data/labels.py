"""Labels in a table's cells: tidied, joined from several columns, and checked for slips."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from textjury.data.formats.json_columns import column_of
from textjury.data.names import listed
from textjury.data.table import Table
from textjury.model.inputs import encode_labels
from textjury.model.label_cells import is_wrapped, parse_literal, unwrap
from textjury.model.labels import Label
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

_FLAGS = dict.fromkeys(["true", "yes", "y"], "1") | dict.fromkeys(["false", "no", "n"], "0")
_SEPARATORS = ",;|#/+& \n"


def tidy_labels(column: pl.Series, separator: str | None) -> pl.Series:
    """Strings, integers or truth values, or lists of them. A row without a label is null."""
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    items = column.explode(empty_as_null=True) if column.dtype == pl.List else column
    if not items.dtype.is_nested():
        items = _tidy(items)
        column = items if column.dtype != pl.List else column
    if items.dtype.is_nested() or _any_wrapped(items, objects_only=column.dtype == pl.List):
        cells = column.to_list()
        if column.dtype == pl.List(pl.String):  # objects in a JSON list
            cells = [cell and [_object_in(item) for item in cell] for cell in cells]
        column = column_of(unwrap(cells, several=bool(separator))).rename(column.name)
    if column.dtype == pl.List:
        return _tidy_lists(column)
    return _tidy_lists(_tidy(column).cast(pl.String).str.split(separator)) if separator else _tidy(column)


def _any_wrapped(items: pl.Series, objects_only: bool) -> bool:
    if items.dtype != pl.String:
        return False
    return any(
        map(
            is_wrapped,
            items.filter(items.str.contains(r'^(\{"|\[.*,)' if objects_only else r"^([\[{(]|set\()")).unique(),
        )
    )


def _object_in(item: str | None) -> object:
    return (item and is_wrapped(item) and parse_literal(item)) or item


def as_scores(column: pl.Series) -> pl.Series:
    """A column that stands for one label: 1 for yes, 0 for no, or a score between. NaN for any other value."""
    if column.dtype.is_nested() or column.dtype.is_temporal() or column.dtype == pl.Binary:
        return pl.repeat(float("nan"), len(column), eager=True)
    written = _tidy(column).cast(pl.String)
    distinct = written.drop_nulls().unique()
    words = distinct.str.to_lowercase()
    scores = words.replace(_FLAGS | ({} if "y" in words else {"x": "1"})).cast(pl.Float64, strict=False)
    scores = pl.select(pl.when(scores.is_between(0, 1)).then(scores).otherwise(float("nan"))).to_series()
    return written.replace_strict(distinct, scores, default=None, return_dtype=pl.Float64)


def join_labels(columns: Sequence[pl.Series], separator: str | None, table: Table) -> pl.Series:
    """Lists of labels, from a column of yes and no for each label, or from columns that each hold some labels."""
    scores = [as_scores(column) for column in columns]
    parts: list[pl.Expr]
    if any(score.is_not_nan().sum() > 0.9 * score.count() for score in scores):
        for column, score in zip(columns, scores, strict=True):
            for row in score.is_nan().arg_true()[:1]:
                raise table.error(row, f"'{column.name}' holds {listed([column[row]])}, among labels of 0 and 1.")
        cells = scores
        parts = [pl.when(score >= 0.5).then(pl.lit(column.name)) for column, score in zip(columns, scores, strict=True)]
        blank_is_no = not any((score < 0.5).any() for score in scores)
    else:
        cells = [tidy_labels(column, separator) for column in columns]
        kinds = {
            cell.explode(empty_as_null=True).dtype if cell.dtype == pl.List else cell.dtype
            for cell in cells
            if cell.count()
        }
        kind, blank_is_no = kinds.pop() if len(kinds) == 1 else pl.String(), False
        parts = [
            pl.lit(cell.cast(pl.List(kind)).fill_null([]) if cell.dtype == pl.List else cell.cast(kind))
            for cell in cells
        ]
    labelled = pl.any_horizontal(cell.is_not_null() for cell in cells) | blank_is_no
    return _tidy_lists(pl.select(pl.when(labelled).then(pl.concat_list(parts))).to_series())


def _tidy(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise InputError("a label is a word or a number")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.round()) & (column.abs() < 2**53)).all():  # integers, once a gap made pandas retype them
            return column.cast(pl.Int64)
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column
    column = column.cast(pl.String)
    written = column.drop_nulls().unique()  # far fewer than the rows
    tidy = written.str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC").replace("", None)
    return column if tidy.equals(written) else column.replace(written, tidy)


def _tidy_lists(column: pl.Series) -> pl.Series:
    rows = pl.DataFrame({"labels": column}).with_row_index()
    items = rows.explode("labels", empty_as_null=True, keep_nulls=True)
    items = items.with_columns(_tidy(items["labels"].rename(column.name)).rename("labels"))
    written = items["labels"].drop_nulls().unique()
    if written.dtype == pl.String and len(written) > 2 and written.str.contains(r"^(0(\.\d+)?|1(\.0)?|.+e-\d+)$").all():
        raise InputError("its lists hold scores, which must be rounded to 0 and 1")
    kept = pl.col("labels").drop_nulls()
    kept = kept.unique(maintain_order=True) if items["labels"].dtype == pl.String else kept  # 0 and 1 keep their places
    lists = items.group_by("index", maintain_order=True).agg(kept)
    return pl.select(pl.when(column.is_not_null()).then(lists["labels"])).to_series()


def report_slips(labels: pl.Series) -> None:
    """Warn of labels that may be one label typed two ways, and of cells that seem to hold several."""
    several = labels.dtype == pl.List
    names = _distinct(labels)
    if names.dtype != pl.String:
        return
    alike = defaultdict(list)
    keys = names.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.replace(r"\.0?$", "")
    for key, name in zip(keys, names, strict=True):
        alike[key].append(name)
    groups = [" and ".join(f"'{name}'" for name in group) for group in alike.values() if len(group) > 1]
    if groups:
        log.warning(
            "Labels that differ only in case, spacing or a final dot stay separate classes: %s%s.",
            "; ".join(groups[:10]),
            f"; and {len(groups) - 10:,} more" if len(groups) > 10 else "",
        )
    if len(glued := names.filter(names.str.extract("^(.+?)\u00a0").is_in(names.implode()))):
        log.warning("The label %s holds a no-break space, which does not end a label.", listed(glued[:1]))
    for separator in "" if several else _SEPARATORS:
        if example := _splits_well(names, separator):
            option = "$'\\n'" if separator == "\n" else f"'{separator}'"
            hint = "Cells such as %s seem to hold several labels. If they do, pass --label-separator %s."
            log.warning(hint, listed([example]), option)
            break


def _splits_well(names: pl.Series, separator: str) -> str | None:
    """A cell to show, if the separator leaves fewer classes, and parts that are labels in their own right."""
    has = names.str.contains(separator, literal=True)
    if not has.any():
        return None
    parts = names.filter(has).str.split(separator).explode(empty_as_null=True).str.strip_chars()
    familiar = parts.is_in(names.implode()) | (parts.is_duplicated() & (separator in ",;|#"))
    fewer = pl.concat([parts, names.filter(~has)]).n_unique() < len(names)
    return names.filter(has)[0] if fewer and 2 * familiar.sum() > len(parts) else None


def parse_class_weight(text: str, labels: pl.Series) -> str | dict[Label, float]:
    """`balanced`, or `LABEL=W,...` with each label in the type that the data gives it."""
    if text == "balanced":
        return text
    known = encode_labels(labels)[0]
    pair = r"(.+?)=\s*(\d*\.?\d+)\s*(?:,|$)"
    if re.sub(pair, "", text):
        raise InputError(f"--class-weight takes 'balanced' or pairs such as billing=2,other=0.5, not '{text}'.")
    weights = {name.strip(): float(weight) for name, weight in re.findall(pair, text)}
    if unknown := [name for name in weights if known.find(name) is None]:
        raise InputError(f"--class-weight names {listed(unknown)}, but the labels are {listed(known.classes)}.")
    return {known.classes[known.number_of(name)]: weight for name, weight in weights.items()}


def distinct_cells(labels: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Each label or list of labels once, and each row's place among those."""
    rows = labels.to_frame("cell").with_row_index()
    firsts = rows.select(pl.col("index").first().over("cell")).to_series().to_numpy()
    is_first = firsts == np.arange(len(firsts))
    return labels.filter(is_first), is_first.cumsum()[firsts] - 1


def _distinct(labels: pl.Series) -> pl.Series:
    return (
        (labels.explode(empty_as_null=True) if labels.dtype == pl.List else labels)
        .drop_nulls()
        .unique(maintain_order=True)
    )
