"""Labels as they were written: tidied, checked for slips, and matched to a model's classes."""

import logging
import re
from collections import defaultdict

import polars as pl

from textjury.data.names import listed
from textjury.model.labels import Label, spelled
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

_QUOTED = r"""'[^']*'|"[^"]*\""""


def tidy_labels(column: pl.Series, separator: str | None) -> pl.Series:
    """Strings, integers or truth values, or lists of them. A row without a label is null."""
    if isinstance(column.dtype, pl.List | pl.Array):
        return _tidy_lists(column.cast(pl.List(column.dtype.inner)))
    column = _tidy(column)
    if separator:
        column = column.cast(pl.String)
    if column.dtype != pl.String:
        return column
    if column.count() and column.str.contains(rf"^\[(?:(?:{_QUOTED})[,\s]*)*\]$").all():  # lists, as pandas saves them
        return _tidy_lists(column.str.extract_all(_QUOTED).list.eval(pl.element().str.slice(1).str.head(-1)))
    return _tidy_lists(column.str.split(separator)) if separator else column


def _tidy(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        raise InputError(f"The column '{column.name}' holds nested values. A label is a word or a number.")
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
    lists = items.group_by("index", maintain_order=True).agg(pl.col("labels").drop_nulls().unique(maintain_order=True))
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
    for separator in "" if several else ",;|":
        joined = names.filter(names.str.contains(separator, literal=True))
        parts = joined.str.split(separator).explode().str.strip_chars()
        if len(joined) and 2 * (parts.is_in(names.implode()) | parts.is_duplicated()).sum() > len(parts):
            hint = "Cells such as %s seem to hold several labels. If they do, pass --label-separator '%s'."
            log.warning(hint, listed(joined[:1]), separator)


def parse_class_weight(text: str, labels: pl.Series) -> str | dict[Label, float]:
    """`balanced`, or `LABEL=W,...` with each label in the type that the data gives it."""
    if text == "balanced":
        return text
    classes = {spelled(label): label for label in _distinct(labels)}
    pair = r"(.+?)=\s*(\d*\.?\d+)\s*(?:,|$)"
    if re.sub(pair, "", text):
        raise InputError(f"--class-weight takes 'balanced' or pairs such as billing=2,other=0.5, not '{text}'.")
    weights = {name.strip(): float(weight) for name, weight in re.findall(pair, text)}
    if unknown := [name for name in weights if name not in classes]:
        raise InputError(f"--class-weight names {listed(unknown)}, but the labels are {listed(classes)}.")
    return {classes[name]: weight for name, weight in weights.items()}


def _distinct(labels: pl.Series) -> pl.Series:
    return (labels.explode() if labels.dtype == pl.List else labels).drop_nulls().unique(maintain_order=True)
