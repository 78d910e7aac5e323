"""What requests and responses hold. These types check the input, encode the output and make the OpenAPI schema."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from textjury.model.labels import Label
from textjury.model.metadata import Summary

MAX_TOP_K = 100
MAX_EXPLAINED_CHARACTERS = 100_000


class PredictRequest(Struct, forbid_unknown_fields=True):
    """Give either `texts` or `text`."""

    texts: list[str] | None = None
    text: str | None = None
    top_k: Annotated[int, Meta(ge=0, le=MAX_TOP_K, description="Also give this many of the likeliest labels.")] = 0
    precision: (
        Annotated[float, Meta(gt=0, lt=1, description="Answer only where this share of answers should be right.")]
        | None
    ) = None


class Candidate(Struct, gc=False):
    label: Label
    probability: float


class Prediction(Struct, gc=False):
    label: Annotated[Label | list[Label] | None, Meta(description="A list if multi-label. Null on abstaining.")]
    probability: Annotated[float, Meta(description="Of the label; of several labels, the lowest.")]
    abstained: Annotated[bool, Meta(description="Present if `precision` was given.")] | UnsetType = UNSET
    top: Annotated[list[Candidate], Meta(description="Present if `top_k` was given.")] | UnsetType = UNSET


class Predictions(Struct):
    """One prediction for each text, in order."""

    predictions: list[Prediction]


class ExplainRequest(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(description=f"At most {MAX_EXPLAINED_CHARACTERS:,} characters.")]
    label: Annotated[Label | None, Meta(description="The label to explain; by default the likeliest.")] = None
    max_spans: Annotated[int, Meta(ge=1, le=200)] = 20


class Description(Struct):
    version: Annotated[str, Meta(description="The start of the model file's SHA-256.")]
    bytes: int
    multilabel: bool
    classes: tuple[Label, ...]
    summary: Summary


class Health(Struct):
    status: Literal["ok"]


class Problem(Struct):
    error: str
