"""The jury's log-odds: `sum_m weights[m] * scores[m] + bias`. Training and prediction both add them up here."""

from collections.abc import Iterable

import numpy as np

from textjury.model.labels import LabelSet
from textjury.model.predictions import KNOTS, NEVER, Rule
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.jit import kernel


class Vote:
    """Made from the arrays `vote.*`."""

    def __init__(self, arrays: Arrays, members: int, labels: LabelSet, at_least_one: bool) -> None:
        self.weights = checked(arrays, "vote.weights", np.float32, members)
        self.bias = checked(arrays, "vote.bias", np.float32, labels.outputs)
        self.rule = Rule(labels)
        if labels.multilabel:
            thresholds = checked(arrays, "vote.thresholds", np.float64, labels.outputs)
            self.rule = Rule(
                labels, thresholds, at_least_one, checked(arrays, "vote.bends", np.float64, len(KNOTS)).copy()
            )

    def logits(self, scores: Iterable[tuple[int, np.ndarray]]) -> tuple[np.ndarray, np.ndarray | None]:
        """From each voting member's number and scores: the log-odds and, of a short list, its class numbers."""
        logits = None
        for member, own in scores:
            if own.dtype.names:  # a member with a short list votes alone
                numbers = np.ascontiguousarray(own["output"])
                return np.where(numbers < 0, NEVER, self.weights[member] * own["score"] + self.bias[numbers]), numbers
            first, logits = logits is None, np.empty(own.shape, np.float32) if logits is None else logits
            add_vote(logits, own, self.weights, member, self.bias, first)
        assert logits is not None
        return logits, None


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
