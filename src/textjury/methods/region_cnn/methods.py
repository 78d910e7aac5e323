"""`seq-cnn`, `bow-cnn` and `parallel-cnn`."""

from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Task
from textjury.methods.region_cnn.layout import Branch, Filters, Padding, Pooling, Region, Units
from textjury.methods.region_cnn.member import RegionMember, prune
from textjury.methods.region_cnn.settings import RegionSettings
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import require
from textjury.text.vocabulary import Vocabulary


class RegionCNN(RegionSettings, frozen=True, kw_only=True):
    prior: ClassVar[float] = 0.5

    def adapt(self, task: Task) -> Self:
        return replace(self, **self.recipe(task)._asdict())

    def in_pieces(self, task: Task) -> bool:
        return not task.device.startswith("cuda")

    def cost(self, task: Task) -> float:
        filters = sum(branch.filters for branch in self.layers)
        per_text = len(task.corpus) * (40 + task.targets.outputs)
        return (len(task.corpus.tokens) * 1.5 + per_text) * filters * self.recipe(task).epochs * 1e-10

    def learner(self, task: Task) -> Learner:
        settings = replace(self, stride=self.layers[0].region, padding=0) if task.precut else self
        if task.device.startswith("cuda"):
            require("torch", extra="torch", feature="A GPU")
            from textjury.methods.region_cnn.gpu.learner import RegionTrainer

            return RegionTrainer(settings, task)
        from textjury.methods.region_cnn.learner import RegionLearner  # prediction does without it

        return RegionLearner(settings, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return RegionMember(self.layers, self.normalize, self.ngram_branch, arrays, vocabulary, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        return prune(self.layers, arrays, share)


class _OneLayer(RegionCNN, frozen=True, kw_only=True):
    stride: Region = 1
    padding: Padding | None = None  # at each end; by default one less than the region
    filters: Filters = 256
    pooling: Pooling = "max"
    units: Units = 1

    def _branch(self, kind: Literal["seq", "bow"], region: int) -> tuple[Branch]:
        return (Branch(kind, region, self.stride, self.padding, self.filters, self.pooling, self.units),)


class SeqCNN(_OneLayer, frozen=True, tag="seq-cnn"):
    """A region is the concatenation of its one-hot words."""

    region: Region = 3

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self._branch("seq", self.region)


class BowCNN(_OneLayer, frozen=True, tag="bow-cnn"):
    """A region is a bag of its words."""

    region: Region = 5

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self._branch("bow", self.region)


class ParallelCNN(RegionCNN, frozen=True, tag="parallel-cnn"):
    """Several convolution and pooling pairs, trained jointly under one top layer."""

    branches: Annotated[tuple[Branch, ...], Meta(min_length=1, max_length=16)] = (Branch(region=2), Branch(region=3))
    ngrams: bool = False  # one more branch: the whole text's 1-3-grams, weighted by naive Bayes

    @property
    def layers(self) -> tuple[Branch, ...]:
        return self.branches

    @property
    def ngram_branch(self) -> bool:
        return self.ngrams
