"""What requests and responses hold. These types check the input, encode the output and make the OpenAPI schema."""

from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType

from textjury.model.labels import Label
from textjury.model.metadata import Summary

MAX_TOP_K = 100
MAX_EXPLAINED_CHARACTERS = 100_000


Share = Annotated[float, Meta(ge=0, le=1)]


class Options(NamedTuple):
    """What a request asks for besides its texts. Requests that agree on it can be answered together."""

    top_k: int = 0
    precision: float | None = None
    thresholds: tuple[tuple[Label, float], ...] = ()
    recall: tuple[tuple[Label, float], ...] = ()


class PredictRequest(Struct, forbid_unknown_fields=True):
    """Give either `texts` or `text`."""

    texts: list[str] | None = None
    text: str | None = None
    top_k: Annotated[int, Meta(ge=0, le=MAX_TOP_K, description="Also give this many of the likeliest labels.")] = 0
    precision: (
        Annotated[float, Meta(gt=0, lt=1, description="Answer only where this share of answers should be right.")]
        | None
    ) = None
    thresholds: Annotated[dict[str, Share], Meta(description="Give each label from this probability up.")] = {}
    recall: Annotated[dict[str, Share], Meta(description="Or so as to find this share of its texts.")] = {}

    @property
    def options(self) -> Options:
        return Options(self.top_k, self.precision, tuple(self.thresholds.items()), tuple(self.recall.items()))


class Candidate(Struct, gc=False):
    label: Label
    probability: float


class Prediction(Struct, gc=False):
    label: Annotated[Label | list[Label] | None, Meta(description="A list if multi-label. Null on abstaining.")]
    probability: Annotated[float, Meta(description="Of the label; of several labels, the lowest.")]
    unfamiliar: Annotated[bool, Meta(description="The text is unlike the training texts, so the answer is a guess.")]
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
