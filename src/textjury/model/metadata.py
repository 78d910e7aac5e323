"""Everything about a trained model that is not an array. It is the JSON in the model file."""

from itertools import starmap
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from textjury.methods.catalog import AnyMethod
from textjury.model.display import block, file_size, paragraph, percent, table
from textjury.model.labels import Label, LabelSet
from textjury.spec.jury import ModelSpec
from textjury.text.preprocessing import Preprocessing


class Columns(msgspec.Struct, frozen=True):
    """Where a training file kept its texts and labels."""

    text: tuple[str, ...]
    label: str | tuple[str, ...]  # several, if each holds one label or says whether its label applies
    label_separator: str | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else self.label


class Settings(msgspec.Struct, frozen=True):
    """What training was asked for."""

    model: ModelSpec
    seed: int
    class_weight: Literal["balanced"] | tuple[tuple[Label, float], ...] | None
    max_size: int | None


class SavedMember(msgspec.Struct, frozen=True):
    method: AnyMethod
    preprocessing: int  # a place in `Metadata.preprocessings`


class MemberSummary(msgspec.Struct, frozen=True):
    name: str
    score: float | None  # alone, on the held-out rows
    weight: float  # its share of the vote; 0 if it was left out
    bytes: int


class ClassSummary(msgspec.Struct, frozen=True):
    label: Label
    rows: int  # held out
    precision: float | None  # None if it was never given
    recall: float


class Summary(msgspec.Struct, frozen=True):
    rows: int
    validation_rows: int
    metric: Literal["accuracy", "micro_f1"]
    score: float | None  # None when it cannot be estimated, and `note` then says why
    members: tuple[MemberSummary, ...]
    size_cost: float | None = None  # the score that was given up to fit `max_size`
    interval: tuple[float, float] | None = None  # 95%, around the score
    baseline: float | None = None  # the score of always giving the commonest class
    macro_f1: float | None = None  # only when classes are uneven
    rare_classes: tuple[ClassSummary, ...] = ()  # likewise; those that fare worst come first
    note: str = ""  # what the validation rows are, or why there is no score
    guessed_rows: int = 0  # unlabelled texts that were trained on, besides `rows`

    def facts(self) -> dict[str, str]:
        """Each fact's name, and the words that follow it."""
        guessed = f", and {self.guessed_rows:,} with guessed labels" if self.guessed_rows else ""
        facts = {"Trained on": f"{self.rows:,} rows{guessed}"}
        if self.score is None:
            facts["Validation"] = f"cannot tell: {self.note}"
        else:
            facts["Validation"] = f"{percent(self.score)} {self._metric} on {self.validation_rows:,} {self.note}"
        if self.interval:
            facts["Interval"] = f"{' to '.join(map(percent, self.interval))} (95%), for new rows from the same source"
        if self.baseline is not None:
            facts["Baseline"] = f"{percent(self.baseline)}, by always giving the commonest class"
        if self.macro_f1 is not None:
            facts["Macro-F1"] = f"{percent(self.macro_f1)}, where every class counts alike"
        if self.size_cost is not None:
            facts["Size limit"] = f"changed the {self._metric} by {0 - 100 * self.size_cost:+.1f} points"
        return facts

    def tables(self) -> list[tuple[list[str], list[list[Label]]]]:
        """The headings and the rows of each."""
        rare = [[one.label, f"{one.rows:,}", percent(one.recall), percent(one.precision)] for one in self.rare_classes]
        members: list[list[Label]] = [
            [one.name, percent(one.score), percent(one.weight), file_size(one.bytes) if one.bytes else "-"]
            for one in self.members
        ]
        tables = [(["weakest rare classes", "rows", "found", "right when given"], rare)] if rare else []
        return [*tables, (["member", self._metric, "weight", "size"], members)]

    @property
    def _metric(self) -> str:
        return "micro-F1" if self.metric == "micro_f1" else "accuracy"

    def _repr_html_(self) -> str:
        facts = (paragraph(f"{name}: {words}.") for name, words in self.facts().items())
        return block(*facts, *starmap(table, self.tables()))


class Metadata(msgspec.Struct):
    labels: LabelSet
    at_least_one: bool
    preprocessings: Annotated[tuple[Preprocessing, ...], Meta(min_length=1, max_length=1000)]
    members: Annotated[tuple[SavedMember, ...], Meta(min_length=1, max_length=1000)]
    settings: Settings
    summary: Summary
    columns: Columns | None = None
