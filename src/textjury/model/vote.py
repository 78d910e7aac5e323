"""The jury's log-odds: `sum_m weights[m] * scores[m] + bias`. Training and prediction both add them up here.

A jury with slow members may have a second vote, of its quick members alone. That one stands for each text on which its
doubt is below a cut, and the slow members are not asked.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from textjury.model.labels import LabelSet
from textjury.model.predictions import KNOTS, NEVER, Predictions, Rule
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import ModelFileError
from textjury.runtime.jit import kernel


class Vote:
    """Made from the arrays `vote.*`."""

    def __init__(self, arrays: Arrays, members: int, labels: LabelSet, at_least_one: bool) -> None:
        self.weights = checked(arrays, "vote.weights", np.float32, members)
        self.bias = checked(arrays, "vote.bias", np.float32, labels.outputs)
        self.quick: tuple[np.ndarray, np.ndarray] | None = None  # weights, which are 0 for slow members, and bias
        if "vote.cut" in arrays:
            weights = checked(arrays, "vote.quick_weights", np.float32, members)
            self.quick = weights, checked(arrays, "vote.quick_bias", np.float32, labels.outputs)
            self._cut = checked(arrays, "vote.cut", np.float64, 1)[0]
            if not weights.any():
                raise ModelFileError("the quick vote has no members")
        self.rule = Rule(labels)
        if labels.multilabel:
            thresholds = checked(arrays, "vote.thresholds", np.float64, labels.outputs)
            self.rule = Rule(
                labels, thresholds, at_least_one, checked(arrays, "vote.bends", np.float64, len(KNOTS)).copy()
            )

    def logits(self, scores: Iterable[tuple[int, np.ndarray]]) -> tuple[np.ndarray, np.ndarray | None]:
        """From each voting member's number and scores: the log-odds and, of a short list, its class numbers."""
        scores = list(scores)
        member, own = scores[0]
        if own.dtype.names:  # a member with a short list votes alone
            numbers = np.ascontiguousarray(own["output"])
            return np.where(numbers < 0, NEVER, self.weights[member] * own["score"] + self.bias[numbers]), numbers
        logits = add_votes(scores, self.weights, self.bias)
        if self.quick:
            logits = np.where(self.doubtful(scores)[:, None], logits, add_votes(scores, *self.quick))
        return logits, None

    def doubtful(self, scores: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
        """bool [texts]: the quick members need the others. Only their own scores count."""
        assert self.quick
        return doubt(add_votes(scores, *self.quick), self.rule.labels) >= self._cut


def doubt(logits: np.ndarray, labels: LabelSet) -> np.ndarray:
    """[texts]: the expected number of mistakes."""
    if not labels.multilabel:
        return 1 - Predictions(logits, Rule(labels)).confidence
    return (0.5 - np.abs(Predictions(logits, Rule(labels, np.zeros(0))).probabilities - 0.5)).sum(axis=1)


def add_votes(scores: Sequence[tuple[int, np.ndarray]], weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    logits = np.empty(scores[0][1].shape, np.float32)
    for place, (member, own) in enumerate(scores):
        add_vote(logits, own, weights, member, bias, place == 0)
    return logits


@kernel
def add_vote(
    logits: np.ndarray, scores: np.ndarray, weights: np.ndarray, member: int, bias: np.ndarray, first: bool
) -> None:
    """The first vote starts from the bias."""
    if scores.shape != logits.shape or logits.shape[1] != len(bias):
        raise ValueError("a member's scores must be [texts, outputs]")
    weight = weights[member]
    for text in range(len(logits)):
        for output in range(len(bias)):
            logits[text, output] = (bias[output] if first else logits[text, output]) + weight * scores[text, output]
