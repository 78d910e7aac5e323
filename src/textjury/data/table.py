"""Every row of one source or several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from textjury.data.cells import stack_rows
from textjury.data.names import JSON_SOURCE, ROW_NUMBER, plain
from textjury.data.reader import Reader
from textjury.data.source import Source
from textjury.data.stored import Batches
from textjury.runtime.errors import InputError


class Table:
    """The sources' rows end to end, and where each came from."""

    def __init__(self, sources: Sequence[Source], whole: bool = True) -> None:
        """Only `whole` rows can be written out again as they were."""
        self.sources = sources
        self.formats: set[str] = set()
        batches, ends = Batches(), [0]
        for source in sources:
            reader = Reader(replace(source, numbered=True))
            for batch in reader:
                batches.append(batch if whole else batch.drop(JSON_SOURCE, strict=False))
            self.formats.add(reader.layout.format)
            ends.append(len(batches))
        read, frames, numbers, names = batches.all(), [], [], dict[str, str]()
        for start, end in pairwise(ends):
            frame = stack_rows(read[start:end])
            numbered = ROW_NUMBER in frame.columns
            numbers.append(frame.drop_in_place(ROW_NUMBER).to_numpy() if numbered else np.arange(1, frame.height + 1))
            # `Text` in this file is the `text` of an earlier one.
            same = {name: names[plain(name)] for name in frame.columns if plain(name) in names}
            frames.append(frame.rename({old: new for old, new in same.items() if new not in frame.columns}))
            names = {plain(name): name for name in frame.columns} | names
        self._columns = [set(frame.columns) if frame.height else None for frame in frames]
        self._source_numbers = np.repeat(np.arange(len(sources)), [frame.height for frame in frames])
        self._numbers = np.concatenate(numbers)
        if not all(JSON_SOURCE in frame.columns for frame in frames):
            frames = [frame.drop(JSON_SOURCE, strict=False) for frame in frames]
        self.frame = stack_rows(frames)
        if self.frame.is_empty():
            raise InputError(f"{self} has no rows.")

    def __str__(self) -> str:
        return str(self.sources[0]) if len(self.sources) == 1 else f"The table of {len(self.sources):,} files"

    def check_all_have(self, name: str) -> None:
        """A file that calls the column something else would lose its rows."""
        for source, columns in zip(self.sources, self._columns, strict=True):
            if columns is not None and not any(f"{name}.".startswith(f"{column}.") for column in columns):
                raise InputError(f"{source} has no column '{name}', as the other files do. Give them the same columns.")

    def row_names(self, rows: np.ndarray) -> np.ndarray:
        """What the user calls these rows: as a spreadsheet numbers them, else from 1. With several files, FILE:ROW."""
        if len(self.sources) == 1:
            return self._numbers[rows]
        places = zip(self._source_numbers[rows], self._numbers[rows], strict=True)
        return np.array([f"{self.sources[source]}:{number}" for source, number in places], object)

    def paths_of(self, rows: Sequence[int] | np.ndarray) -> list[Path]:
        """The files that these rows are in."""
        return [self.sources[number].path for number in np.unique(self._source_numbers[rows])]

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.sources[self._source_numbers[row]]}, row {self._numbers[row]}: {problem}")
