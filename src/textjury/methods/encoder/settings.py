"""The options of `Encoder`, apart from it so that the code which it calls can read them."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from textjury.methods.base import Method
from textjury.methods.encoder import plan
from textjury.runtime.spec import Positive

Name = Annotated[str, Meta(min_length=1, max_length=4096)]


class EncoderSettings(Method, frozen=True):
    unit_length: ClassVar[bool] = False  # whether a text's vector is scaled to it before the head reads it

    model: Name | None = None  # "owner/name" on the Hugging Face Hub, or a folder
    revision: Name | None = None  # a branch, tag or commit. Training records the commit, or a folder's checksum.
    max_tokens: Annotated[int, Meta(ge=2, le=65_536)] | None = None  # a longer text is read from its two ends
    tuned_layers: Annotated[int, Meta(ge=0, le=256)] | None = None
    effort: Positive = 1.0  # scales the compute budget
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @property
    def budget(self) -> float:
        return self.effort * plan.BUDGET_SECONDS
