"""Which columns hold the text and the label."""

import logging
import shlex
from collections.abc import Sequence

import polars as pl

from textjury.data.fields import field_of, paths_in
from textjury.data.labels import as_scores
from textjury.data.names import AUDIT, BODIES, HEADINGS, JSON_SOURCE, LABELS, PICK_COLUMNS, RAW, listed, plain
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")


class ColumnFinder:
    """Looks for the name that the user gave, then the one that a model remembers, then a usual name, then content."""

    def __init__(self, frame: pl.DataFrame, source: object, labelled: bool = False) -> None:
        self.frame, self.source, self.labelled = frame, source, labelled
        self._step = frame.height // 20_000 + 1  # between the rows that are looked at
        self.names = [name for name in frame.columns if name not in (JSON_SOURCE, RAW, *PICK_COLUMNS)]

    def named(self, name: str) -> str:
        matches = self._matches(name)
        if len(matches) != 1:
            raise self._error(f"has {'several columns' if matches else 'no column'} named '{name}'.")
        return matches[0]

    def text(self, given: Sequence[str], remembered: Sequence[str] = (), taken: Sequence[str] = ()) -> tuple[str, ...]:
        if given:
            found = tuple(dict.fromkeys(map(self.named, given)))
            for name in filter(self._paths, found):
                log.warning(
                    "'%s' holds JSON, which is read as it stands. Its fields: %s.", name, listed(self._paths(name))
                )
            return found
        present = [name for name in remembered if self._matches(name)]
        if len(present) < len(remembered) and (len(self.names) > 1 or present):
            missing = listed(name for name in remembered if name not in present)
            log.warning("The model was trained on %s, which %s lacks.", missing, self.source)
        found = tuple(map(self.named, present)) if present and len(present) == len(remembered) else self._text(taken)
        for name in filter(self._paths, found):
            raise self._error(f"has JSON in '{name}'. {self._offer() or 'Name the field with --text'}.")
        return found

    def _text(self, taken: Sequence[str]) -> tuple[str, ...]:
        free = [name for name in self.names if name not in (*taken, *AUDIT)]
        headings = [name for name in free if plain(name) in HEADINGS and self._is_varied(name)]
        bodies = self._usual(free, {"text"}) or [name for name in self._usual(free, BODIES) if not self._is_flag(name)]
        if len(bodies) > 1:
            bodies = [name for name in bodies if self._is_prose(name)] or bodies
        if not bodies:
            others = [name for name in free if name not in headings and plain(name) not in LABELS]
            bodies = others if len(self.names) == 1 else [name for name in others if self._is_prose(name)]
            if not bodies and not headings:  # keywords or names: no digits, unlike IDs
                bodies = [name for name in others if self._is_varied(name) and self._mostly(name, r"^\D+$")]
        if len(bodies) > 1:
            advice = (any(map(self._paths, bodies)) and self._offer()) or "Choose one or more with --text"
            raise self._error(f"could have its text in any of {listed(bodies)}. {advice}.")
        if not headings and not bodies:
            raise self._error(f"has no column that looks like text. {self._offer() or 'Name it with --text'}.")
        return (*headings, *bodies)

    def label(self, given: Sequence[str], remembered: Sequence[str] = (), taken: Sequence[str] = ()) -> tuple[str, ...]:
        if given or (remembered and all(map(self._matches, remembered))):
            return tuple(dict.fromkeys(map(self.named, given or remembered)))
        free = [name for name in self.names if name not in (*taken, *AUDIT)]
        repeating = [name for name in free if len(self.names) == 2 or self._is_categorical(name)]
        found = self._usual(free, {"label", "labels"})
        if not found and len(found := self._usual(free, LABELS)) == 1 and not self._is_filled(found[0]):
            found += filter(self._is_filled, repeating)  # a few tags beside the real classes
        found = found or repeating
        if len(found) > 1 and len(flags := list(filter(self._is_flag, repeating))) > 1 and set(found) & set(flags):
            raise self._error(
                f"seems to have a column of 0 and 1 for each label. If so, pass {_options('label', flags)}."
            )
        if len(found) > 1:
            raise self._error(f"could have its labels in any of {listed(found)}. Choose one or more with --label.")
        if not found:
            raise self._error(f"has no column that looks like labels. {self._offer() or 'Name it with --label'}.")
        return (found[0],)

    def unusable(self, name: str, problem: object) -> InputError:
        """For a column whose values cannot be labels."""
        return self._error(
            f"cannot take labels from '{name}': {problem}. {self._offer(name) or 'Name others with --label'}."
        )

    def _offer(self, label: str | None = None) -> str:
        """The options that name nested fields which do hold a text, or labels."""
        top = self.frame.head(2000)
        paths = [path for name in self.names for path in self._paths(name)]
        inside = ColumnFinder(pl.DataFrame([field_of(top, path) for path in paths[:200]]), self.source)
        texts = [path for path in inside.names if inside._is_prose(path)]
        labels = [path for path in inside.names if inside._is_categorical(path) and path.startswith(label or "")]
        labels = [path for path in labels if inside._values(path).dtype == pl.String] or labels
        texts, labels = (
            [path for path in found if plain(path.rpartition(".")[2]) in usual] or found
            for found, usual in [(texts, BODIES), (labels, LABELS | {"choices"})]
        )
        options = [_options("text", texts[:1]), _options("label", labels[:1] if self.labelled else [])]
        return f"Name fields inside it, as in {' '.join(filter(None, options))}" if any(options) else ""

    def _paths(self, name: str) -> list[str]:
        return paths_in(field_of(self.frame.head(200), name))

    def label_if_any(self, given: str | None) -> str | None:
        """For a table that may have no labels: only a given or a usual name counts."""
        if given is not None:
            return self.named(given) if self._matches(given) else None
        return self.label(())[0] if self._usual(self.names, LABELS) else None

    def _matches(self, name: str) -> list[str]:
        if name in self.names:
            return [name]
        alike = [column for column in self.names if plain(column) == plain(name)]
        return alike or ([name] if "." in name and field_of(self.frame.head(20_000), name).count() else [])

    def _usual(self, names: Sequence[str], usual: frozenset[str] | set[str]) -> list[str]:
        # The reader numbers a repeated name. Both columns are candidates, so that neither wins in silence.
        repeats = {f"{name}_2" for name in names if plain(name) in usual}
        return [name for name in names if plain(name) in usual or name in repeats]

    def _values(self, name: str) -> pl.Series:
        column = self.frame[name].gather_every(self._step).drop_nulls()
        if isinstance(column.dtype, pl.List | pl.Array):
            column = column.explode(empty_as_null=True).drop_nulls()
        if column.dtype in (pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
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
        usable = not (values.dtype.is_temporal() or values.dtype.is_nested() or values.dtype == pl.Binary)
        if not usable or not 2 <= values.n_unique() <= len(values) / 2:
            return False
        amounts = values.cast(pl.String).str.contains(r"^-?\d+\.\d*[1-9]").sum()  # such as weights
        return 2 * amounts < len(values) or self._is_flag(name)

    def _is_filled(self, name: str) -> bool:
        return 2 * len(self._values(name)) > self.frame.height / self._step

    def _is_flag(self, name: str) -> bool:
        values = self._values(name)
        return self.frame[name].dtype != pl.List and len(values) > 0 and as_scores(values).is_not_nan().all()

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.source} {problem} Its columns are {listed(self.names, 40)}.")


def _options(option: str, names: Sequence[str]) -> str:
    return " ".join(f"--{option} {shlex.quote(name)}" for name in names)
