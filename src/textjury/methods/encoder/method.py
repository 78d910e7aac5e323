"""The specifications of the pretrained members."""

from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Task
from textjury.methods.encoder import plan, source
from textjury.methods.encoder.member import EncoderMember
from textjury.methods.encoder.settings import EncoderSettings
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Count
from textjury.text.vocabulary import Vocabulary


class Encoder(EncoderSettings, frozen=True, tag="encoder"):
    """A pretrained transformer with its top layers tuned, under a linear head. Options left at None follow the data."""

    parallel: ClassVar[bool] = True
    slow_to_score: ClassVar[bool] = True
    prior: ClassVar[float] = 4.0

    @property
    def slow_to_fit(self) -> bool:  # type: ignore[override]
        return self.tuned_layers != 0  # a frozen encoder reads each text once, and its further fits cost little

    def adapt(self, task: Task) -> Self:
        source.require_extra()
        if self.revision and not self.model:
            raise InputError("Encoder(revision=...) needs the model that it is a revision of")
        lengths = task.corpus.lengths[task.targets.weights > 0]
        found = source.find(self.model or self._default_model(task, lengths), self.revision)
        shape = plan.Shape.read(found.folder)
        return replace(
            self,
            model=found.name,
            revision=found.revision,
            max_tokens=self.max_tokens or plan.affordable_tokens(shape, lengths, self.budget),
            tuned_layers=plan.layers_to_tune(shape, len(lengths), self.tuned_layers),
        )

    def _default_model(self, task: Task, lengths: np.ndarray) -> str:
        return plan.default_model(task.corpus, lengths, self.max_tokens, self.budget)

    def cost(self, task: Task) -> float:
        return min(self.budget, 2e-3 * len(task.corpus.tokens))

    def learner(self, task: Task) -> Learner:
        adapted = self.adapt(task)
        from textjury.methods.encoder.learner import EncoderLearner

        return EncoderLearner(adapted, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return EncoderMember(self, arrays, outputs)


class SentenceEncoder(Encoder, frozen=True, tag="sentence-encoder"):
    """Frozen sentence vectors under a linear head, which also reads the classes' names. It needs few rows."""

    unit_length: ClassVar[bool] = True
    prior: ClassVar[float] = 2.0

    max_rows: Count | None = None  # with more labelled rows than this, a jury does without it

    def adapt(self, task: Task) -> Self:
        frozen = replace(self, max_tokens=self.max_tokens or plan.SENTENCE_TOKENS, tuned_layers=0)
        return Encoder.adapt(frozen, task)

    def _default_model(self, task: Task, lengths: np.ndarray) -> str:
        return plan.sentence_model(task.corpus)

    def learner(self, task: Task) -> Learner:
        adapted = self.adapt(task)
        from textjury.methods.encoder.sentences import SentenceLearner

        return SentenceLearner(adapted, task)
