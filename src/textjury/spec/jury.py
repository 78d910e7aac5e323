"""The specification of a jury."""

from typing import Annotated, Literal

from msgspec import Meta

from textjury.methods.catalog import AnyMethod
from textjury.methods.encoder import Encoder, SentenceEncoder
from textjury.runtime.spec import Share, Spec
from textjury.text.preprocessing import Preprocessing


class Jury(Spec, frozen=True, tag_field="method", tag="jury"):
    """Members that are trained separately and vote by multiplying their probabilities.

    A member is a method, another jury, or the name of either. The members of an inner jury join the
    outer one, and keep their own `bagging` and `preprocessing`.
    """

    members: Annotated[tuple[AnyMethod | Jury | str, ...], Meta(min_length=1, max_length=100)]
    vote: Literal["learned", "equal"] = "learned"
    bagging: bool = False  # each member trains on its own bootstrap sample
    preprocessing: Preprocessing | None = None
    folds: Annotated[int, Meta(ge=0, le=20)] | None = None  # validation fits; by default 5 on small data, 1 on large
    dismiss_below: Share = 0.0  # a member with less than this share of the vote is left out of the model
    teachers: tuple[Encoder | SentenceEncoder, ...] = ()  # they guess labels for unlabelled texts, and are not saved


ModelSpec = AnyMethod | Jury | str
