"""Which columns hold the text and the label."""

import logging
from collections.abc import Sequence

import polars as pl

from textjury.data.names import BODIES, HEADINGS, JSON_SOURCE, LABELS, listed, plain
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")


class ColumnFinder:
    """Looks for the name that the user gave, then the one that a model remembers, then a usual name, then content."""

    def __init__(self, frame: pl.DataFrame, source: object) -> None:
        self.frame, self.source = frame, source
        self.names = [name for name in frame.columns if name != JSON_SOURCE]

    def named(self, name: str) -> str:
        matches = self._matches(name)
        if len(matches) != 1:
            raise self._error(f"has {'several columns' if matches else 'no column'} named '{name}'.")
        return matches[0]

    def text(self, given: Sequence[str], remembered: Sequence[str] = (), taken: Sequence[str] = ()) -> tuple[str, ...]:
        if given:
            return tuple(dict.fromkeys(map(self.named, given)))
        present = [name for name in remembered if self._matches(name)]
        if len(present) < len(remembered) and (len(self.names) > 1 or present):
            missing = listed(name for name in remembered if name not in present)
            log.warning("The model was trained on %s, which %s lacks.", missing, self.source)
        if present and len(present) == len(remembered):
            return tuple(map(self.named, present))

        free = [name for name in self.names if name not in taken]
        headings = [name for name in free if plain(name) in HEADINGS and self._is_varied(name)]
        bodies = self._usual(free, {"text"}) or self._usual(free, BODIES)
        if len(bodies) > 1:
            bodies = [name for name in bodies if self._is_prose(name)] or bodies
        if not bodies:
            others = [name for name in free if name not in headings and plain(name) not in LABELS]
            bodies = others if len(self.names) == 1 else [name for name in others if self._is_prose(name)]
            if not bodies and not headings:  # keywords or names: no digits, unlike IDs
                bodies = [name for name in others if self._is_varied(name) and self._mostly(name, r"^\D+$")]
        if len(bodies) > 1:
            raise self._error(f"could have its text in any of {listed(bodies)}. Choose one or more with --text.")
        if not headings and not bodies:
            raise self._error("has no column that looks like text. Name it with --text.")
        return (*headings, *bodies)

    def label(self, given: str | None, remembered: str | None = None, taken: Sequence[str] = ()) -> str:
        if given is not None:
            return self.named(given)
        if remembered is not None and self._matches(remembered):
            return self.named(remembered)
        free = [name for name in self.names if name not in taken]
        found = self._usual(free, {"label", "labels"}) or self._usual(free, LABELS)
        found = found or [name for name in free if len(self.names) == 2 or self._is_categorical(name)]
        if len(found) > 1:
            raise self._error(f"could have its labels in any of {listed(found)}. Choose one with --label.")
        if not found:
            raise self._error("has no column that looks like labels. Name it with --label.")
        return found[0]

    def _matches(self, name: str) -> list[str]:
        return [name] if name in self.names else [column for column in self.names if plain(column) == plain(name)]

    def _usual(self, names: Sequence[str], usual: frozenset[str] | set[str]) -> list[str]:
        # The reader numbers a repeated name. Both columns are candidates, so that neither wins in silence.
        repeats = {f"{name}_2" for name in names if plain(name) in usual}
        return [name for name in names if plain(name) in usual or name in repeats]

    def _values(self, name: str) -> pl.Series:
        column = self.frame[name].gather_every(self.frame.height // 20_000 + 1).drop_nulls()
        return column.filter(column != "") if column.dtype == pl.String else column

    def _is_varied(self, name: str) -> bool:
        values = self._values(name)
        return values.dtype == pl.String and values.n_unique() > min(len(values) / 2, 50)

    def _is_prose(self, name: str) -> bool:
        """Varied, and mostly of three words or more, or in a script without spaces."""
        wordy = r"\pL\S*\s+\S+\s+\S*\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{5}"
        return self._is_varied(name) and self._mostly(name, wordy)

    def _mostly(self, name: str, pattern: str) -> bool:
        values = self._values(name)
        return 2 * values.str.contains(pattern).sum() > len(values)

    def _is_categorical(self, name: str) -> bool:
        values = self._values(name)
        if values.dtype == pl.List:
            values = values.explode()
        return (
            not (values.dtype.is_temporal() or values.dtype.is_nested()) and 2 <= values.n_unique() <= len(values) / 2
        )

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.source} {problem} Its columns are {listed(self.names, 40)}.")
