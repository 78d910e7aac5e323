"""From the jury's log-odds to probabilities, labels and confidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textjury.runtime.jit import kernel

_BOTH_SIDES = np.array([-1, 1], np.float32)


@dataclass(frozen=True)
class Rule:
    """How log-odds become labels."""

    thresholds: np.ndarray | None = None  # [classes] for multi-label data
    at_least_one: bool = True  # every training row had a label, so every text gets one


@dataclass(frozen=True)
class Verdicts:
    """The answers for some texts. Each view is worked out when first asked for."""

    logits: np.ndarray  # float32 [texts, outputs]
    known: np.ndarray  # bool [texts]: the text has a word that the model met in training
    rule: Rule

    @cached_property
    def probabilities(self) -> np.ndarray:
        """float64 [texts, classes]."""
        if self.rule.thresholds is not None:
            return _sigmoid(self.logits)
        if self.logits.shape[1] == 1:
            return _sigmoid(self.logits * _BOTH_SIDES)
        logits = self.logits.astype(np.float64)
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=1, keepdims=True)
        return logits

    @cached_property
    def chosen(self) -> np.ndarray:
        """Class numbers [texts] or, for multi-label data, bool [texts, classes]."""
        if self.rule.thresholds is None:
            return (self.logits[:, 0] > 0).astype(np.intp) if self.logits.shape[1] == 1 else self.logits.argmax(axis=1)
        chosen = self.probabilities >= self.rule.thresholds
        if self.rule.at_least_one:
            _choose_at_least_one(chosen, self.logits)
        return chosen

    @cached_property
    def confidence(self) -> np.ndarray:
        """[texts]: the probability of the chosen label; of several, the least likely; of none, that none applies."""
        if self.rule.thresholds is None:
            return self.probabilities[np.arange(len(self.logits)), self.chosen]
        weakest = np.where(self.chosen, self.probabilities, 1).min(axis=1)
        return np.where(self.chosen.any(axis=1), weakest, 1 - self.probabilities.max(axis=1))

    def top(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The class numbers and probabilities [texts, k] of the likeliest classes, likeliest first."""
        numbers = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :k]
        return numbers, np.take_along_axis(self.probabilities, numbers, axis=1)

    def right(self, truth: np.ndarray) -> np.ndarray:
        """bool [texts], given bool [texts, classes]: every chosen label is true, and none is chosen only if none is."""
        if self.rule.thresholds is None:
            return truth[np.arange(len(truth)), self.chosen]
        return ~(self.chosen & ~truth).any(axis=1) & (self.chosen.any(axis=1) | ~truth.any(axis=1))

    def score(self, truth: np.ndarray) -> float:
        """Accuracy or, for multi-label data, micro-F1."""
        if self.rule.thresholds is None:
            return float(self.right(truth).mean())
        return float(2 * (self.chosen & truth).sum() / max(self.chosen.sum() + truth.sum(), 1))


@kernel
def _sigmoid(logits: np.ndarray) -> np.ndarray:
    probabilities = np.empty(logits.shape, np.float64)
    for text in range(len(logits)):
        for label in range(logits.shape[1]):
            probabilities[text, label] = 1 / (1 + np.exp(min(-np.float64(logits[text, label]), 700.0)))
    return probabilities


@kernel
def _choose_at_least_one(chosen: np.ndarray, logits: np.ndarray) -> None:
    """A text with no label gets its likeliest."""
    for text in range(len(chosen)):
        likeliest, labelled = 0, False
        for label in range(chosen.shape[1]):
            labelled |= chosen[text, label]
            if logits[text, label] > logits[text, likeliest]:
                likeliest = label
        chosen[text, likeliest] |= not labelled
