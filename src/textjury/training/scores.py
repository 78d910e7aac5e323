"""How right some answers are, and how far that may be chance. Labels and answers are [rows, classes] of 0 and 1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from textjury.model.labels import LabelSet
from textjury.model.predictions import NEVER, Predictions, Rule

Z = 1.96  # for 95% intervals


@dataclass(frozen=True)
class ClassScores:
    """Counts for each class. A ratio with nothing under it is 0."""

    hits: np.ndarray
    support: np.ndarray  # texts that have the class
    predicted: np.ndarray  # texts that were given it

    @classmethod
    def of(cls, predictions: Predictions, truth: scipy.sparse.csr_array) -> ClassScores:
        return cls.count(predictions.matrix(truth.shape[1]), truth)

    @classmethod
    def count(cls, answers: scipy.sparse.csr_array, truth: scipy.sparse.csr_array) -> ClassScores:
        tables = truth * answers, truth, answers
        return cls(*(np.bincount(table.indices[table.data != 0], minlength=truth.shape[1]) for table in tables))

    @property
    def precision(self) -> np.ndarray:
        return self.hits / np.maximum(self.predicted, 1)

    @property
    def recall(self) -> np.ndarray:
        return self.hits / np.maximum(self.support, 1)

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.hits / np.maximum(self.support + self.predicted, 1)

    @property
    def present(self) -> np.ndarray:
        """The classes that occur, as a label or as an answer."""
        return self.support + self.predicted > 0

    @property
    def macro_f1(self) -> float:
        return float(self.f1.sum() / max(self.present.sum(), 1))

    @property
    def micro_f1(self) -> float:
        """With one label a text, this is the accuracy."""
        return float(2 * self.hits.sum() / max(self.support.sum() + self.predicted.sum(), 1))


def solo_score(scores: np.ndarray, truth: scipy.sparse.csr_array, labels: LabelSet) -> float:
    """The score of one member. It has no thresholds of its own, so it gives as many labels as the rows have."""
    numbers, rule = None, Rule(labels)
    if scores.dtype.names:
        scores, numbers = np.where(scores["output"] < 0, NEVER, scores["score"]), scores["output"]
    if labels.multilabel:
        rank = int(np.clip(scores.size - truth.nnz, 0, scores.size - 1))
        scores, rule = (
            scores - np.partition(scores, rank, axis=None)[rank],
            Rule(labels, np.full(labels.outputs, 0.5), False),
        )
    return ClassScores.of(Predictions(scores, rule, numbers), truth).micro_f1


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, trials: float) -> Estimate:
    """Wilson's interval, which stays wide when a few trials all succeed."""
    pull = Z**2 / trials
    middle, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    return Estimate(share, max((middle - reach) / (1 + pull), 0), min((middle + reach) / (1 + pull), 1))


def effective_trials(
    predictions: Predictions, truth: scipy.sparse.csr_array, groups: np.ndarray | None = None
) -> float:
    """How many independent trials would make the score as uncertain as it is, when a group's rows go together."""
    answers = predictions.matrix(truth.shape[1])
    groups = np.arange(truth.shape[0]) if groups is None else groups
    hits, labels = (np.bincount(groups, table.sum(axis=1)) for table in (2 * (truth * answers), truth + answers))
    score = hits.sum() / max(labels.sum(), 1)
    variance = np.square(hits - score * labels).sum() / max(labels.sum(), 1) ** 2
    return float(min(score * (1 - score) / variance, labels.sum() / 2) if variance > 1e-12 else len(np.unique(groups)))
