"""Rows that are partly labelled, and the picked ones as a table that a person can fill in and train from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from textjury.data.cells import texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.fields import field_of
from textjury.data.labels import tidy_labels
from textjury.data.names import CHOSEN, JSON_SOURCE, PICK_COLUMNS, unused
from textjury.data.review import as_cells
from textjury.data.source import Source
from textjury.data.table import Table
from textjury.runtime.errors import InputError
from textjury.training.picking import Picks


@dataclass(frozen=True)
class PartlyLabelled:
    """A label's column must have a given or a usual name. Here, none is taken for one by its looks."""

    table: Table
    text: Sequence[str]  # its columns
    texts: pl.Series  # of every row
    label: str  # the column to fill in, which may be a new one
    rows: np.ndarray  # those that have a text and a label
    labels: list[Any]  # theirs

    @classmethod
    def read(cls, sources: Sequence[Source], text: Sequence[str], label: str | None, separator: str | None) -> Self:
        table = Table([replace(source, expected=(*text, label or "label")) for source in sources])
        finder = ColumnFinder(table.frame, table)
        found = finder.label_if_any(label)
        text = finder.text(text, (), [found] if found else [])
        table.check_all_have(text[-1])
        texts = texts_of(table.frame, text)
        if found is None or found in text or not field_of(table.frame, found).count():
            return cls(table, text, texts, unused(found or label or "label", text), np.arange(0), [])
        labels = tidy_labels(field_of(table.frame, found), separator)
        if "fasttext" in table.formats and labels.dtype == pl.List and (labels.list.len() == 1).all():
            labels = labels.list.first()
        rows = (labels.is_not_null() & texts.str.contains(r"\S")).arg_true().to_numpy()
        return cls(table, text, texts, found, rows, labels[rows].to_list())

    def to_label(self, picks: Picks, separator: str | None, format: str) -> pl.DataFrame:
        """The picked rows with all their columns, then an empty one for the label, with the suggestion beside it."""
        suggestions = pl.Series(picks.suggestions)
        if suggestions.dtype == pl.List and format not in ("json", "jsonl", "parquet"):
            suggestions = as_cells(suggestions, separator)
        added = (
            pl.repeat(None, len(picks.rows), dtype=pl.String, eager=True),
            suggestions.cast(pl.String) if suggestions.dtype == pl.Null else suggestions,
            ["random" if random else CHOSEN for random in picks.random],
            self.table.row_names(np.array(picks.rows)).tolist(),
        )
        rows = self.table.frame.drop(self.label, *PICK_COLUMNS, JSON_SOURCE, strict=False)[picks.rows]
        return rows.hstack(pl.DataFrame(dict(zip((self.label, *PICK_COLUMNS), added, strict=True))))


def has_labels(source: Source, text: Sequence[str], label: str | None) -> bool:
    try:
        return bool(PartlyLabelled.read([source], text, label, None).labels)
    except InputError:
        return False
