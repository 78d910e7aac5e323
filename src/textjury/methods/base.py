"""The protocol between a jury and its members.

A `Method` is a specification. It makes a `Learner`, which trains and gives named arrays, and it turns such arrays
into a `Member`, which scores texts. Arrays are the only thing that training leaves, so saving changes no answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from textjury.methods.targets import Targets
from textjury.runtime.arrays import Arrays
from textjury.runtime.spec import Spec
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary

# One place in a text's short list, which holds distinct outputs, best first, and then the output -1 as padding.
SHORTLIST = np.dtype([("output", np.int32), ("score", np.float32)])

Split = tuple[np.ndarray, np.ndarray]  # rows to fit on, and rows to score

_STRETCHES = 4, 64  # the fewest and the most. Each costs one more reading of the text, so a huge text gets fewer.
_TOKENS_TO_EXPLAIN = 2_000_000


def _ignore(fraction: float, note: str = "") -> None:
    pass


@dataclass(frozen=True)
class Task:
    """Everything that a learner is given."""

    corpus: Corpus
    targets: Targets
    seed: int = 0
    device: str = "auto"
    threads: int = 1  # may change the time taken, never the result
    # report(fraction of this fit, note=""). Call it about every 100 ms: it raises once the user has pressed Ctrl-C.
    # Fits that run side by side report the sum of their fractions.
    report: Callable[..., None] = _ignore
    class_names: Sequence[str] = ()  # one for each output
    precut: bool = False  # each text is its regions laid end to end, as the staged workflow gives them


class Learner(ABC):
    """Trains one method on one task. Work that no label enters belongs in `__init__`, so that fits share it."""

    @abstractmethod
    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        """Train afresh on `rows`, and return the scores of `held_out`, which may be empty."""

    def train(self, splits: Sequence[Split], rows: np.ndarray, keep_trial: bool) -> tuple[np.ndarray, Arrays]:
        """`validate`, then `refit`. Returns the scores and, on request, the arrays of the last split's fit."""
        scores = self.validate(splits)
        trial = self.arrays() if keep_trial else {}
        self.refit(rows)
        return scores, trial

    def validate(self, splits: Sequence[Split]) -> np.ndarray:
        """Fit once for each `(rows, held_out)`, and return all held-out scores. A method may tune itself on them."""
        return np.concatenate([self.fit(rows, held_out) for rows, held_out in splits])

    @abstractmethod
    def refit(self, rows: np.ndarray) -> None:
        """Train on `rows`, which hold all the last fit's labelled ones, starting from it where this saves time."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """The latest fit, in the form that is stored."""


class Member(ABC):
    """A trained method. It is called from many threads at once, and its arrays may be read-only."""

    @property
    def uses_gpu(self) -> bool:
        return False

    @abstractmethod
    def scores(self, corpus: Corpus) -> np.ndarray:
        """float32 [texts, outputs]: log-odds, up to a scale that the jury learns."""

    def on(self, device: str) -> Member:
        """The member as it runs on that device. Those without a GPU path stay on the CPU."""
        return self

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        """[tokens] of a one-text corpus: each token's part in `scores @ direction`.

        This general form leaves out one stretch of the text at a time. Methods that can read it off do so.
        """
        length = len(corpus.tokens)
        stretches = int(np.clip(_TOKENS_TO_EXPLAIN // max(length, 1), *_STRETCHES))
        edges = np.unique(np.linspace(0, length, stretches + 1).astype(np.int64))
        lost = (self.scores(corpus) - self.scores(corpus.without(pairwise(edges)))) @ direction
        return np.repeat(lost / np.diff(edges), np.diff(edges))


class Method(Spec, frozen=True, tag_field="method"):
    """The specification of a method. Subclasses give their public name as `tag`."""

    parallel: ClassVar[bool] = False  # its learner uses `task.threads`, so it trains by itself and gets them all
    slow_to_fit: ClassVar[bool] = False  # takes minutes, so it gets as few validation fits as possible
    slow_to_score: ClassVar[bool] = False  # takes milliseconds a text, so it gets small batches and a thread to wait on
    # Its scores are not [texts, outputs] but a `SHORTLIST` [texts, length]. It cannot share a jury.
    shortlists: ClassVar[bool] = False
    # Its share of the vote, against the other members', until validation rows say otherwise.
    prior: ClassVar[float] = 1.0

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def title(self) -> str:
        """What summaries call it."""
        return self.name

    def adapt(self, task: Task) -> Self:
        """Fill in the options that were left to the data. The result is what the model file records."""
        return self

    def in_pieces(self, task: Task) -> bool:
        """Whether its learner `spread`s its own work over the threads or the cluster, rather than being one task."""
        return False

    def cost(self, task: Task) -> float:
        """Rough seconds of training, so that long members start first."""
        return 1.0

    def learner(self, task: Task) -> Learner:
        raise NotImplementedError

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        """Arrays may come from an untrusted file: take each through `runtime.arrays.checked`."""
        raise NotImplementedError

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        """Keep about `share` of the arrays' bytes, the most useful ones. Not every method can."""
        return arrays
