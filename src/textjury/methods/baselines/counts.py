"""What the baselines share: n-gram counts as SciPy matrices."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from textjury.methods.base import Learner, Method, Task
from textjury.methods.linear.features import Matrix, NgramLength, Ngrams
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.limits import TABLE_BUDGET_BYTES
from textjury.runtime.spec import Count
from textjury.text.bags import LOG, Bags, Tallies
from textjury.text.corpus import Corpus
from textjury.text.key_table import KeyTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Baseline(Method, frozen=True, kw_only=True):
    longest_ngram: NgramLength = 1
    max_features: Count = 200_000

    @property
    def features(self) -> Ngrams:
        return Ngrams(False, 1, self.longest_ngram, LOG)


def as_matrix(bags: Bags, features: int) -> csr_array:
    from scipy.sparse import csr_array  # only now, so that other methods start without SciPy

    return csr_array((bags.values, bags.features, bags.offsets), (len(bags.offsets) - 1, features))


class Counter:
    """Counts the stored n-grams in new texts."""

    def __init__(self, spec: Baseline, arrays: Arrays) -> None:
        self._ngrams, self._table = spec.features, KeyTable(checked(arrays, "keys", np.uint32, None))
        self.features, self._tallies = len(self._table), Tallies()

    def __call__(self, corpus: Corpus) -> csr_array:
        return as_matrix(self._ngrams.of_words(corpus, self._table, self._tallies), self.features)


class CountLearner(Learner):
    def __init__(self, spec: Baseline, task: Task) -> None:
        self._spec, self.task = spec, task
        most = min(spec.max_features, TABLE_BUDGET_BYTES // (4 * task.targets.outputs))
        matrix = Matrix(task.corpus, spec.features, None, most, lambda: task.report(0))
        self._keys, self.counts = matrix.keys, as_matrix(matrix.bags, len(matrix.keys))

    @abstractmethod
    def learn(self, rows: np.ndarray) -> Arrays: ...

    def fit(self, rows: np.ndarray, held_out: np.ndarray) -> np.ndarray:
        self.refit(rows)
        corpus, outputs = self.task.corpus, self.task.targets.outputs
        member = self._spec.member(self._arrays, corpus.vocabulary, outputs)
        scores = [np.empty((0, outputs), np.float32)]
        for start in range(0, len(held_out), 500):
            self.task.report(start / len(held_out))
            scores.append(member.scores(corpus.take(held_out[start : start + 500])))
        return np.concatenate(scores)

    def refit(self, rows: np.ndarray) -> None:
        self._arrays = {"keys": self._keys} | self.learn(rows)

    def arrays(self) -> Arrays:
        return self._arrays
