"""Labelled texts from any source, for training and for testing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from textjury.data.cells import packed, texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.fields import field_of
from textjury.data.labels import join_labels, report_slips, tidy_labels
from textjury.data.names import CHOSEN, PICK_REASON, counted, listed
from textjury.data.row_details import read_groups, read_times, read_weights
from textjury.data.source import Source
from textjury.data.stored import as_column, stored_texts_of
from textjury.data.table import Table
from textjury.model.metadata import Columns
from textjury.runtime.errors import InputError
from textjury.text.utf8 import Utf8Texts, pick

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Labelled:
    """The rows that have both a text and a label."""

    text_column: pl.Series
    stored_texts: Sequence[str]  # the same bytes, which may lie in a mapped file
    labels: pl.Series  # of strings, integers or truth values, or of lists of them
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    unlabelled: Sequence[str]  # the texts of the other rows
    picked: np.ndarray | None  # True for the rows that `pick` chose on purpose
    columns: Columns
    rows: np.ndarray  # where each stands in the table, from 0
    table: Table  # its frame is emptied, unless `whole` was asked for

    @cached_property
    def texts(self) -> list[str]:
        return self.text_column.to_list()

    @property
    def packed_texts(self) -> Utf8Texts:
        return self.stored_texts if isinstance(self.stored_texts, Utf8Texts) else packed(self.text_column)

    @cached_property
    def row_numbers(self) -> np.ndarray:
        return self.table.row_names(self.rows)


def read_texts(
    sources: Sequence[Source], text: Sequence[str] = (), remembered: Sequence[str] = ()
) -> tuple[pl.Series, Table]:
    """The text of every row, empty where it has none, and the rows."""
    table = Table([replace(source, expected=(*text, *remembered)) for source in sources])
    finder = ColumnFinder(table.frame, table)
    text = finder.text(text, remembered)
    if len(finder.names) > 1:
        log.info("Text: %s.", listed(text))
    table.check_all_have(text[-1])
    return texts_of(table.frame, text), table


def read_labelled(
    sources: Sequence[Source],
    *,
    text: Sequence[str] = (),
    label: Sequence[str] = (),
    label_separator: str | None = None,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    remembered: Columns | None = None,
    whole: bool = False,
) -> Labelled:
    """Columns that are not named are found as `ColumnFinder` describes. The choice, and rows left out, are logged."""
    old_text, old_label = (remembered.text, remembered.labels) if remembered else ((), ())
    named = [name for name in (*label, weight, group, time) if name is not None]
    expected = (*text, *named, *old_text, *old_label)
    table = Table([replace(source, expected=expected, labelled=True) for source in sources], whole)
    frame = table.frame

    finder = ColumnFinder(frame, table, labelled=True)
    taken = [finder.named(name) for name in named]
    text = finder.text(text, old_text, taken)
    label = finder.label(label, old_label, [*text, *taken])
    if both := set(label) & set(text):
        raise InputError(f"The column {listed(both)} cannot be both the text and the label.")
    log.info("Text: %s. Label: %s.", listed(text), listed(label))
    for name in (text[-1], *label, *taken):
        table.check_all_have(name)
    if label_separator is None and remembered:
        label_separator = remembered.label_separator

    stored = stored_texts_of(frame, text)
    texts = as_column(stored)
    has_text, is_header = texts.str.contains(r"\S"), texts == "\n".join(text)
    # Totals and repeated headers must have no say in how the labels are read.
    cells = [pl.select(pl.when(has_text & ~is_header).then(field_of(frame, name))).to_series() for name in label]
    try:
        labels = join_labels(cells, label_separator, table) if label[1:] else tidy_labels(cells[0], label_separator)
    except InputError as problem:
        raise problem if label[1:] else finder.unusable(label[0], problem) from None
    # In fastText's files and in nested fields, a list is the only way to give a label.
    only_lists = table.formats == {"fasttext"} or (len(label) == 1 and label[0] not in frame.columns)
    if only_lists and labels.dtype == pl.List and not label_separator and (labels.list.len() == 1).all():
        labels = labels.list.first()
    if has_text.any() and not labels.count():
        raise InputError(f"{table} has no labels: the column {listed(label)} is empty.")
    faults = {
        "without text": ~has_text,
        "repeating the header": is_header,
        "without a label": labels.is_null(),
        "whose 'answer' is not 'accept'": _rejected(frame, label),
    }
    keep = _usable_rows(faults, table)
    rows = keep.arg_true().to_numpy()
    report_slips(kept := labels.filter(keep))
    if len(label) == 1 and kept.dtype == pl.List and (empty := (kept.list.len() == 0).sum()):
        advice = "If they are just not labelled yet, make those cells blank or null, which leaves the rows out."
        log.warning("An empty list, in %s, is read as: no label applies. %s", counted(int(empty), "row"), advice)
    if not whole:
        table.frame = frame.clear()
    return Labelled(
        texts.filter(keep),
        pick(stored, rows),
        kept,
        None if weight is None else read_weights(field_of(frame, finder.named(weight)), rows, table),
        None if group is None else read_groups(field_of(frame, finder.named(group)), rows),
        None if time is None else read_times(field_of(frame, finder.named(time)), rows, table),
        pick(stored, (has_text & ~is_header & labels.is_null()).arg_true().to_numpy()),
        (frame[PICK_REASON].cast(pl.String).eq_missing(CHOSEN)).to_numpy()[rows]
        if PICK_REASON in frame.columns
        else None,
        Columns(text, label[0] if len(label) == 1 else label, label_separator),
        rows,
        table,
    )


def _rejected(frame: pl.DataFrame, label: Sequence[str]) -> pl.Series:
    """Labelling tools such as Prodigy keep the labels that a person turned down, and say so beside them."""
    answers = frame.get_column("answer", default=None) if "answer" not in label else None
    if answers is None or answers.dtype != pl.String or not answers.is_in(["accept", "reject", "ignore", ""]).all():
        return pl.repeat(False, frame.height, eager=True)
    return answers.is_in(["reject", "ignore"]).fill_null(False)


def _usable_rows(faults: dict[str, pl.Series], table: Table) -> pl.Series:
    keep = pl.repeat(True, table.frame.height, eager=True)
    for fault, faulty in faults.items():
        rows = (faulty & keep).arg_true().to_numpy()
        if len(rows):
            some = ", ".join(map(str, table.row_names(rows[:5]))) + (", ..." if len(rows) > 5 else "")
            log.warning("Left out %s %s (row %s).", counted(len(rows), "row"), fault, some)
        keep &= ~faulty
    if not keep.any():
        raise InputError(f"{table} has no row with both a text and a label.")
    return keep
