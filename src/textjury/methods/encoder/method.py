"""The specification of the pretrained member."""

from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Method, Task
from textjury.methods.encoder import plan, source
from textjury.methods.encoder.member import EncoderMember
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Positive
from textjury.text.vocabulary import Vocabulary

Name = Annotated[str, Meta(min_length=1, max_length=4096)]


class Encoder(Method, frozen=True, tag="encoder"):
    """A pretrained transformer with its top layers tuned, under a linear head. Options left at None follow the data."""

    slow: ClassVar[bool] = True
    prior: ClassVar[float] = 4.0

    model: Name | None = None  # "owner/name" on the Hugging Face Hub, or a folder
    revision: Name | None = None  # a branch, tag or commit. Training records the commit, or a folder's checksum.
    max_tokens: Annotated[int, Meta(ge=2, le=65_536)] | None = None  # a longer text is read from its two ends
    tuned_layers: Annotated[int, Meta(ge=0, le=256)] | None = None
    effort: Positive = 1.0  # scales the compute budget
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    @property
    def budget(self) -> float:
        return self.effort * plan.BUDGET_SECONDS

    def adapt(self, task: Task) -> Self:
        source.require_extra()
        if self.revision and not self.model:
            raise InputError("Encoder(revision=...) needs the model that it is a revision of")
        lengths = task.corpus.lengths[task.targets.weights > 0]
        name = self.model or plan.default_model(task.corpus, lengths, self.max_tokens, self.budget)
        found = source.find(name, self.revision)
        shape = plan.Shape.read(found.folder)
        return replace(
            self,
            model=found.name,
            revision=found.revision,
            max_tokens=self.max_tokens or plan.affordable_tokens(shape, lengths, self.budget),
            tuned_layers=plan.layers_to_tune(shape, len(lengths), self.tuned_layers),
        )

    def cost(self, task: Task) -> float:
        return min(self.budget, 2e-3 * len(task.corpus.tokens))

    def learner(self, task: Task) -> Learner:
        adapted = self.adapt(task)
        from textjury.methods.encoder.learner import EncoderLearner

        return EncoderLearner(adapted, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return EncoderMember(self, arrays, outputs)
