"""Everything about a trained model that is not an array. It is the JSON in the model file."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from textjury.methods.catalog import AnyMethod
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


class Seat(msgspec.Struct, frozen=True):
    method: AnyMethod
    preprocessing: int  # a place in `Record.preprocessings`


class MemberSummary(msgspec.Struct, frozen=True):
    name: str
    score: float | None  # alone, on the held-out rows
    weight: float  # its share of the vote; 0 if it was left out
    bytes: int


class Summary(msgspec.Struct, frozen=True):
    rows: int
    validation_rows: int
    metric: Literal["accuracy", "micro_f1"]
    score: float | None  # None when no row could be held out
    members: tuple[MemberSummary, ...]
    size_cost: float | None = None  # the score that was given up to fit `max_size`


class Record(msgspec.Struct):
    labels: LabelSet
    at_least_one: bool
    preprocessings: Annotated[tuple[Preprocessing, ...], Meta(min_length=1, max_length=1000)]
    seats: Annotated[tuple[Seat, ...], Meta(min_length=1, max_length=1000)]
    settings: Settings
    summary: Summary
    columns: Columns | None = None
