"""Labelled texts from any source, for training and for testing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from textjury.data.cells import texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.labels import report_slips, tidy_labels
from textjury.data.names import ROW_NUMBER, counted, listed
from textjury.data.reader import Reader
from textjury.data.source import Source
from textjury.model.metadata import Columns
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Labelled:
    """The rows that have both a text and a label."""

    text_column: pl.Series
    labels: pl.Series  # of strings, integers or truth values, or of lists of them
    weights: np.ndarray | None
    columns: Columns
    rows: np.ndarray  # where each stands in the source's table, from 0
    table_numbers: np.ndarray  # what the user calls each row of that table: its number in a spreadsheet, or from 1
    table: pl.DataFrame  # every row and column, if `whole` was asked for; otherwise no rows

    @cached_property
    def texts(self) -> list[str]:
        return self.text_column.to_list()

    @cached_property
    def row_numbers(self) -> np.ndarray:
        return self.table_numbers[self.rows]


def read_labelled(
    source: Source,
    *,
    text: Sequence[str] = (),
    label: str | None = None,
    label_separator: str | None = None,
    weight: str | None = None,
    remembered: Columns | None = None,
    whole: bool = False,
) -> Labelled:
    """Columns that are not named are found as `ColumnFinder` describes. The choice, and rows left out, are logged."""
    old_text, old_label = (remembered.text, remembered.label) if remembered else ((), None)
    named = [name for name in (label, weight) if name is not None]
    source = replace(source, expected=(*text, *named, *old_text, *filter(None, [old_label])), numbered=True)
    reader = Reader(source, labelled=True)
    frame = reader.read_all()
    if frame.is_empty():
        raise InputError(f"{source} has no rows.")
    numbers = frame.drop_in_place(ROW_NUMBER) if ROW_NUMBER in frame else pl.int_range(1, frame.height + 1, eager=True)

    finder = ColumnFinder(frame, source)
    taken = [finder.named(name) for name in named]
    text = finder.text(text, old_text, taken)
    label = finder.label(label, old_label, [*text, *taken])
    if label in text:
        raise InputError(f"The column '{label}' cannot be both the text and the label.")
    log.info("Text: %s. Label: '%s'.", listed(text), label)
    if label_separator is None and remembered:
        label_separator = remembered.label_separator

    texts, labels = texts_of(frame, text), tidy_labels(frame[label], label_separator)
    if reader.format == "fasttext" and (labels.list.len() == 1).all():
        labels = labels.list.first()
    if not labels.count():
        raise InputError(f"{source} has no labels: the column '{label}' is empty.")
    keep = _usable_rows(texts, labels, "\n".join(text), numbers, source)
    labels = labels.filter(keep)
    report_slips(labels)
    return Labelled(
        texts.filter(keep),
        labels,
        None if weight is None else _weights(frame[finder.named(weight)], keep, numbers, source),
        Columns(text, label, label_separator),
        keep.arg_true().to_numpy(),
        numbers.to_numpy(),
        frame if whole else frame.clear(),
    )


def _usable_rows(
    texts: pl.Series, labels: pl.Series, header_text: str, row_numbers: pl.Series, source: Source
) -> pl.Series:
    keep = pl.repeat(True, len(texts), eager=True)
    faults = {
        "without text": ~texts.str.contains(r"\S"),
        "without a label": labels.is_null(),
        "repeating the header": texts == header_text,
    }
    for fault, rows in faults.items():
        numbers = row_numbers.filter(rows & keep)
        if len(numbers):
            some = ", ".join(map(str, numbers[:5])) + (", ..." if len(numbers) > 5 else "")
            log.warning("Left out %s %s (row %s).", counted(len(numbers), "row"), fault, some)
        keep &= ~rows
    if not keep.any():
        raise InputError(f"{source} has no row with both a text and a label.")
    return keep


def _weights(column: pl.Series, keep: pl.Series, row_numbers: pl.Series, source: Source) -> np.ndarray:
    if column.dtype.is_nested():
        raise InputError(f"{source}: the weights in '{column.name}' must be numbers.")
    numbers = (column.str.strip_chars() if column.dtype == pl.String else column).cast(pl.Float64, strict=False)
    wrong = (keep & ~(numbers.is_finite() & (numbers >= 0)).fill_null(False)).arg_true()
    if len(wrong):
        raise InputError(
            f"{source}, row {row_numbers[wrong[0]]}: the weight '{column.cast(pl.String)[wrong[0]] or ''}' in "
            f"'{column.name}' is not a number of 0 or more, written like 1234.5."
        )
    return numbers.filter(keep).to_numpy()
