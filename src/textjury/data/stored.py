"""Columns of strings whose bytes `runtime.memory` holds, so that a table may be larger than memory."""

from collections.abc import Sequence

import polars as pl

from textjury.data.cells import packed, texts_of
from textjury.text.utf8 import TextPile, Utf8Texts

_SMALL_TABLE, _SHORT_STRING, _RUN = 2**26, 32, 2**22  # bytes


def stored_texts_of(frame: pl.DataFrame, columns: Sequence[str]) -> Utf8Texts:
    """`texts_of`, a few megabytes at a time."""
    pile = TextPile()
    for batch in frame.iter_slices(int(frame.height * _RUN / (frame.estimated_size() + 1)) + 1):
        pile.append(packed(texts_of(batch, columns)))
    return pile.texts()


def as_column(texts: Utf8Texts) -> pl.Series:
    """Without copying their bytes."""
    import nanoarrow

    buffers = [None, texts.bounds, texts.data]
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(texts), buffers))


class Batches:
    """Collects batches of rows. Once they are many, the long strings of the later ones are set aside."""

    def __init__(self) -> None:
        self._batches, self._aside = list[pl.DataFrame](), list[list[str]]()
        self._size, self._pile = 0.0, TextPile()

    def __len__(self) -> int:
        return len(self._batches)

    def append(self, batch: pl.DataFrame) -> None:
        self._size += batch.estimated_size()
        columns = list(filter(_is_long, batch)) if self._size > _SMALL_TABLE else []
        for column in columns:
            self._pile.append(packed(column.fill_null("")))
        self._aside.append([column.name for column in columns])
        self._batches.append(batch.with_columns(column.is_null() for column in columns))

    def all(self) -> list[pl.DataFrame]:
        """Call it once, after the last batch."""
        if not any(self._aside):
            return self._batches
        strings, start, whole = as_column(self._pile.texts()), 0, []
        for batch, names in zip(self._batches, self._aside, strict=True):
            own = [strings.slice(start + n * batch.height, batch.height) for n in range(len(names))]
            start += len(names) * batch.height
            columns = (pl.when(~batch[name]).then(column).alias(name) for name, column in zip(names, own, strict=True))
            whole.append(batch.with_columns(columns))
        return whole


def _is_long(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.str.len_bytes().sum() > _SHORT_STRING * len(column)
