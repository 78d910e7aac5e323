"""The specifications of the PyTorch networks. This module does not import PyTorch."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Task
from textjury.methods.pytorch.settings import TrainerSettings
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError, require
from textjury.runtime.spec import Count, NonNegative, Positive, Share
from textjury.text.vocabulary import Vocabulary
from textjury.text.word_vectors import WordVectors

if TYPE_CHECKING:
    from textjury.methods.pytorch.layers import Network

Size = Annotated[int, Meta(ge=1, le=8192)]
Window = Annotated[int, Meta(ge=1, le=100)]
_FEW = Meta(min_length=1, max_length=16)


def _bayes_start(given: float | None, task: Task) -> float:
    """It helps with many topics. On short texts, or with two classes, it makes too much of rare words and names."""
    length = task.corpus.lengths.mean() * (task.targets.outputs > 1)
    return round(float(np.interp(length, [25, 200], [0, 0.08])), 3) if given is None else given


class Neural(TrainerSettings, frozen=True, kw_only=True):
    parallel: ClassVar[bool] = True
    slow_to_fit: ClassVar[bool] = True
    slow_to_score: ClassVar[bool] = True

    def network(self, words: int, outputs: int) -> Network:
        raise NotImplementedError

    @property
    def embedding_start(self) -> tuple:
        return ()

    def adapt(self, task: Task) -> Self:
        enough = round(1500 / math.ceil(len(task.corpus) / self.batch_size))
        least = 8 if len(task.corpus.tokens) < 2_000_000 else 4
        return replace(self, epochs=self.epochs or min(max(enough, least), 60))

    def cost(self, task: Task) -> float:
        return 2e-6 * len(task.corpus.tokens) * (self.epochs or 4)

    def learner(self, task: Task) -> Learner:
        require("torch", extra="torch", feature=self.name)
        from textjury.methods.networks.learner import NetworkLearner
        from textjury.methods.networks.lexicon import EmbeddingStart

        adapted = self.adapt(task)
        return NetworkLearner(adapted, task, adapted.network, EmbeddingStart(*adapted.embedding_start))

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        require("torch", extra="torch", feature=self.name)
        from textjury.methods.networks.member import NetworkMember

        return NetworkMember(self.network, arrays, vocabulary, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        """Keep the commonest words of the training texts."""
        common = (arrays["lexicon.common"] * share).astype(np.uint32)
        tables = {
            name: array[: 1 + common[0]] for name, array in arrays.items() if name.startswith(("embedding", "table"))
        }
        return arrays | tables | {"lexicon.common": common, "lexicon.words": np.empty(0, np.uint8)}


class Embedded(Neural, frozen=True, kw_only=True):
    """The options of a network that starts with an embedding layer."""

    embedding_size: Size = 64  # pretrained vectors bring their own
    vectors: str | None = None  # a word2vec, GloVe or fastText .vec file to start from
    freeze_vectors: bool = False
    bayes_start: NonNegative | None = 0.0  # as in `LSTM`. Pretrained vectors take its place.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.freeze_vectors and self.vectors is None:
            raise InputError(f"{type(self).__name__}(freeze_vectors=True) needs a file of `vectors`")

    @property
    def embedding_start(self) -> tuple:
        return self.vectors, self.freeze_vectors, self.bayes_start

    def adapt(self, task: Task) -> Self:
        size = WordVectors.read(self.vectors, limit=1).size if self.vectors else self.embedding_size
        return replace(super().adapt(task), embedding_size=size, bayes_start=_bayes_start(self.bayes_start, task))


class LSTM(Neural, frozen=True, kw_only=True, tag="lstm"):
    """An LSTM over one-hot words, whose outputs are all pooled."""

    units: Size = 128
    gates: bool = False  # input and output gates
    chop: Count | None = 50  # training cuts texts into pieces of this length, which run side by side
    chop_predictions: bool = True  # the paper reads whole texts, over which cells that trained on pieces can drift
    two_way: bool = True
    pooling: Literal["max", "average", "last"] = "max"
    pooling_units: Window = 1
    bayes_start: NonNegative | None = None  # the spread of first weights from naive Bayes. None: from the data
    learning_rate: Positive = 0.01
    table_rate: Positive = 0.004
    dropout: Share = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling == "last" and (self.chop or self.pooling_units > 1):
            raise InputError("LSTM(pooling='last') needs chop=None and pooling_units=1")

    def adapt(self, task: Task) -> Self:
        return replace(super().adapt(task), bayes_start=_bayes_start(self.bayes_start, task))

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.lstm import PooledLSTM

        cell = self.units, self.gates, self.chop, self.chop_predictions, self.two_way
        return PooledLSTM(words, outputs, *cell, self.pooling, self.pooling_units, self.bayes_start, self.dropout)


class LSTMLast(Embedded, frozen=True, kw_only=True, tag="lstm-last"):
    """A standard LSTM over word embeddings, whose final outputs feed the classifier."""

    units: Size = 64
    two_way: bool = True
    learning_rate: Positive = 0.004
    table_rate: Positive = 0.012

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.lstm import LastOutputLSTM

        return LastOutputLSTM(words, outputs, self.embedding_size, self.units, self.two_way, self.dropout)


class KimCNN(Embedded, frozen=True, kw_only=True, tag="kim-cnn"):
    """Parallel convolutions over word embeddings, and the maximum of each filter over time."""

    widths: Annotated[tuple[Window, ...], _FEW] = (3, 4, 5)
    filters: Size = 100
    bayes_start: NonNegative | None = None
    learning_rate: Positive = 0.005
    dropout: Share = 0.4
    word_dropout: Share = 0.15

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.cnn import KimNetwork

        return KimNetwork(words, outputs, self.embedding_size, self.widths, self.filters, self.dropout)


class DeepCNN(Embedded, frozen=True, kw_only=True, tag="deep-cnn"):
    """Convolutions with max pooling between them, then a dense layer.

    The last pooling spans whatever is left: 35 positions of a text of 1,000 words, and more of a longer one.
    """

    filters: Size = 128
    width: Window = 5
    pools: Annotated[tuple[Window, ...], Meta(max_length=16)] = (5, 5)  # one fewer than there are convolutions
    pooling: Literal["max", "average"] = "max"  # the last
    hidden: Size | None = 128

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.cnn import DeepNetwork

        return DeepNetwork(
            words,
            outputs,
            self.embedding_size,
            self.filters,
            self.width,
            self.pools,
            self.pooling,
            self.hidden,
            self.dropout,
        )


class DPCNN(Embedded, frozen=True, kw_only=True, tag="dpcnn"):
    """A deep pyramid: a region embedding, then residual blocks with the text halved in length between them."""

    filters: Size = 250
    region: Window = 3
    blocks: Annotated[int, Meta(ge=1, le=32)] | None = None  # None: enough to span a typical text, up to 7

    def adapt(self, task: Task) -> Self:
        spanning = int(np.log2(np.median(task.corpus.lengths) + 2)) - 1
        return replace(super().adapt(task), blocks=self.blocks or min(max(spanning, 1), 7))

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.cnn import PyramidNetwork

        return PyramidNetwork(words, outputs, self.embedding_size, self.filters, self.region, self.blocks, self.dropout)


class MLP(Neural, frozen=True, kw_only=True, tag="mlp"):
    """A multilayer perceptron over a bag of words."""

    hidden: Annotated[tuple[Size, ...], _FEW] = (128,)
    learning_rate: Positive = 0.003
    table_rate: Positive = 0.025
    word_dropout: Share = 0.1

    def network(self, words: int, outputs: int) -> Network:
        from textjury.methods.networks.mlp import Perceptron

        return Perceptron(words, outputs, self.hidden, self.dropout)
