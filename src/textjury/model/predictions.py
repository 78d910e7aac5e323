"""The one place where the jury's log-odds become probabilities, labels and abstentions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from textjury.model.labels import LabelSet
from textjury.runtime.jit import kernel

if TYPE_CHECKING:
    import scipy.sparse

KNOTS = np.array([-4, -2, 0, 2], np.float64)  # the log-odds at which multi-label calibration may change its slope
NEVER = np.float32(-1e4)  # the log-odds of a short list's empty places

_BOTH_SIDES = np.array([-1, 1], np.float32)
_ZERO = np.zeros(1, np.float32)
_STRAIGHT = np.zeros(len(KNOTS))


@dataclass(frozen=True)
class Rule:
    """How log-odds become answers. `Model.rule` adds what a caller asks for."""

    labels: LabelSet
    thresholds: np.ndarray | None = None  # [classes], for multi-label data
    at_least_one: bool = True  # every training row had a label, so every text gets one
    bends: np.ndarray = field(default_factory=_STRAIGHT.copy)  # for multi-label data, the change of slope at each knot
    chosen_thresholds: np.ndarray | None = None  # [classes]: the caller's own, and NaN for the other classes
    confidence_needed: np.ndarray | None = None  # [classes + 1], if the caller wants abstention


@dataclass
class Predictions:
    """The answers for some texts. Each view is worked out when first asked for.

    There is a column for each class, unless each text has a short list: then `numbers` says which class each of its
    columns is. With one label a text, the classes that are not listed have log-odds of 0 between them.
    """

    logits: np.ndarray  # float32 [texts, outputs], or [texts, length of a short list]
    rule: Rule
    numbers: np.ndarray | None = None  # int32, shaped like `logits`; -1 in empty places
    # bool [texts]: unlike the training texts, if that was looked for. An empty text is, and still gets a label.
    unfamiliar: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    @classmethod
    def joined(cls, parts: Sequence[Predictions]) -> Predictions:
        unfamiliar = np.concatenate([part.unfamiliar for part in parts])
        numbers = None if parts[0].numbers is None else np.concatenate([part.numbers for part in parts])
        return cls(np.concatenate([part.logits for part in parts]), parts[0].rule, numbers, unfamiliar)

    @property
    def multilabel(self) -> bool:
        return self.rule.thresholds is not None

    @cached_property
    def probabilities(self) -> np.ndarray:
        """float64 [texts, columns]."""
        if self.multilabel:
            return _sigmoid(self.logits, self.rule.bends)
        if self.logits.shape[1] == 1 and self.numbers is None:
            return _sigmoid(self.logits * _BOTH_SIDES, _STRAIGHT)
        powers = _below_peaks(self.logits, self.numbers is not None)
        return _shares(np.exp(powers, out=powers), self.logits.shape[1])

    @cached_property
    def chosen(self) -> np.ndarray:
        """Each text's column or, for multi-label data, bool [texts, columns]."""
        rule, own = self.rule, self.rule.chosen_thresholds
        if rule.thresholds is not None:
            thresholds = rule.thresholds if own is None else np.where(np.isnan(own), rule.thresholds, own)
            chosen = self.probabilities >= self._by_column(thresholds)
            if rule.at_least_one:
                free = self.logits if own is None else np.where(np.isnan(self._by_column(own)), self.logits, NEVER)
                _choose_at_least_one(chosen, free)
            return chosen
        if own is not None:
            # A class that reaches its own threshold goes before all others, and one that misses it goes after them.
            own = self._by_column(own)
            return (self.probabilities + 2 * (self.probabilities >= own) - 2 * (self.probabilities < own)).argmax(
                axis=1
            )
        return likeliest(self.logits) if self.numbers is None else self.logits.argmax(axis=1)

    @cached_property
    def given(self) -> tuple[np.ndarray, np.ndarray]:
        """The text and the class number of each label that is given, text by text."""
        return self._given(self.chosen)

    def single_labels(self) -> np.ndarray:
        """With one label a text, those labels."""
        plain = self.numbers is None and self.rule.chosen_thresholds is None
        return self.rule.labels.array[likeliest(self.logits) if plain else self.given[1]]

    @cached_property
    def confidence(self) -> np.ndarray:
        """[texts]: the probability of the chosen label; of several, the least likely; of none, that none applies."""
        if not self.multilabel:
            return self.probabilities[self.given[0], self.chosen]
        weakest = np.where(self.chosen, self.probabilities, 1).min(axis=1)
        return np.where(self.chosen.any(axis=1), weakest, 1 - self.probabilities.max(axis=1))

    @cached_property
    def weakest(self) -> np.ndarray:
        """[texts]: the number of the class that `confidence` is about, or -1 for an answer of no label."""
        if not self.multilabel:
            return self.given[1]
        columns = np.where(self.chosen, self.probabilities, 2).argmin(axis=1)
        return np.where(self.chosen.any(axis=1), self._classes(columns[:, None])[:, 0], -1)

    @cached_property
    def abstained(self) -> np.ndarray | None:
        """bool [texts]: a person should decide. None unless the rule asks for a precision."""
        needed = self.rule.confidence_needed
        return None if needed is None else self.unfamiliar | (self.confidence.astype(np.float32) < needed[self.weakest])

    def labels(self, chosen: np.ndarray | None = None) -> list[Any]:
        """For each text a label, a list of labels, or None where the model abstains. Others may be `chosen`."""
        texts, numbers = self.given if chosen is None else self._given(chosen)
        labels = self.rule.labels.array[numbers].tolist()
        if self.multilabel:
            flat, labels = labels, [[] for _ in range(len(self.logits))]
            for text, label in zip(texts.tolist(), flat, strict=True):
                labels[text].append(label)
        for text in () if self.abstained is None else self.abstained.nonzero()[0].tolist():
            labels[text] = None
        return labels

    def matrix(self, classes: int | None = None) -> scipy.sparse.csr_array:
        """int8 [texts, classes], with a 1 for each label that is given."""
        import scipy.sparse

        shape = len(self.logits), classes or len(self.rule.labels.classes)
        return scipy.sparse.csr_array((np.ones(len(self.given[0]), np.int8), self.given), shape)

    def top(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The class numbers and probabilities [texts, at most k] of the likeliest classes, likeliest first."""
        columns = (-self.probabilities).argsort(1, "stable")[:, :k]
        return self._classes(columns), self.probabilities[np.arange(len(columns))[:, None], columns]

    def top_labels(self, k: int) -> list[list[tuple[Any, float]]]:
        """The same, as pairs of a label and its probability."""
        numbers, probabilities = self.top(k)
        pairs = zip(self.rule.labels.array[numbers.ravel()].tolist(), probabilities.ravel().tolist(), strict=True)
        top = list(map(list, zip(*[pairs] * numbers.shape[1], strict=True)))
        for text in () if self.numbers is None else np.flatnonzero(numbers[:, -1] < 0).tolist():
            del top[text][np.count_nonzero(numbers[text] >= 0) :]
        return top

    def all_probabilities(self) -> np.ndarray:
        """[texts, classes]. With one label a text, classes that are not listed share what the others leave."""
        if self.numbers is None:
            return self.probabilities
        classes, listed = len(self.rule.labels.classes), (self.numbers >= 0).sum(axis=1, keepdims=True)
        table = np.zeros((len(self.logits), classes + 1))  # empty places go to the last column
        if not self.multilabel:
            table += (1 - self.probabilities.sum(axis=1, keepdims=True)).clip(0) / np.maximum(classes - listed, 1)
        np.put_along_axis(table, self.numbers, self.probabilities, axis=1)
        table = table[:, :-1]
        return table if self.multilabel else table / table.sum(axis=1, keepdims=True)

    def shortened(self, length: int) -> Predictions:
        """The same answers, with only each text's chosen and likeliest columns."""
        logits, numbers = self.logits, self.numbers
        if logits.shape[1] > length:
            chosen = self.chosen if self.multilabel else self.chosen[:, None] == np.arange(logits.shape[1])
            columns = np.sort(np.argpartition(-self.probabilities - chosen, length, axis=1)[:, :length], axis=1)
            logits, numbers = np.take_along_axis(logits, columns, axis=1), self._classes(columns).astype(np.int32)
            if not self.multilabel:
                kept = np.take_along_axis(self.probabilities, columns, axis=1).clip(1e-300)
                logits = np.log(kept / (1 - kept.sum(axis=1, keepdims=True)).clip(1e-12)).astype(np.float32)
        return replace(self, logits=logits, numbers=numbers)

    def by_column(self, truth: scipy.sparse.csr_array) -> np.ndarray:
        """[texts, columns], from a table of [texts, classes], which may go on past the model's classes."""
        if self.numbers is None:
            return truth[:, : len(self.rule.labels.classes)].toarray()
        texts = np.repeat(np.arange(len(self.numbers)), self.numbers.shape[1])
        cells = truth[texts, self.numbers.ravel()] if len(texts) else np.zeros(0)
        return cells.reshape(self.numbers.shape) * (self.numbers >= 0)

    def right(self, truth: scipy.sparse.csr_array) -> np.ndarray:
        """bool [texts]: no label that is given is wrong, and none is given only if none is due."""
        true = self.by_column(truth) > 0
        if not self.multilabel:
            return true[np.arange(len(true)), self.chosen]
        return ~(self.chosen & ~true).any(axis=1) & (self.chosen.any(axis=1) | (np.diff(truth.indptr) == 0))

    def _given(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        texts, columns = chosen.nonzero() if self.multilabel else (np.arange(len(chosen)), chosen)
        return texts, columns if self.numbers is None else self.numbers[texts, columns]

    def _by_column(self, by_class: np.ndarray) -> np.ndarray:
        return by_class if self.numbers is None else np.where(self.numbers >= 0, by_class[self.numbers], np.inf)

    def _classes(self, columns: np.ndarray) -> np.ndarray:
        return columns if self.numbers is None else np.take_along_axis(self.numbers, columns, axis=1)


def likeliest(logits: np.ndarray) -> np.ndarray:
    """Each text's likeliest class. Two classes share one output."""
    return logits.argmax(1) if logits.shape[1] > 1 else _ZERO.searchsorted(logits.ravel())


@kernel
def _below_peaks(logits: np.ndarray, rest: bool) -> np.ndarray:
    """Each text's log-odds less its highest, with a last column for the `rest` of the classes, which have 0.

    The exponentials between this and `_shares` are NumPy's, which are several times faster than a kernel's.
    """
    shifted = np.empty((len(logits), logits.shape[1] + rest), np.float64)
    for text in range(len(logits)):
        peak = np.float32(0) if rest else logits[text, 0]
        for column in range(logits.shape[1]):
            peak = max(peak, logits[text, column])
        shifted[text, shifted.shape[1] - 1] = -np.float64(peak)
        for column in range(logits.shape[1]):
            shifted[text, column] = np.float64(logits[text, column]) - peak
    return shifted


@kernel
def _shares(powers: np.ndarray, columns: int) -> np.ndarray:
    """The first columns, as shares of their row's sum."""
    shares = powers if columns == powers.shape[1] else np.empty((len(powers), columns), np.float64)
    for text in range(len(powers)):
        total = 0.0
        for column in range(powers.shape[1]):
            total += powers[text, column]
        for column in range(columns):
            shares[text, column] = powers[text, column] / total
    return shares


@kernel
def _sigmoid(logits: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """The sigmoid of `logit + sum_k bends[k] * max(logit - KNOTS[k], 0)`."""
    probabilities = np.empty(logits.shape, np.float64)
    for text in range(len(logits)):
        for label in range(logits.shape[1]):
            logit = bent = np.float64(logits[text, label])
            for knot in range(len(KNOTS)):
                bent += bends[knot] * max(logit - KNOTS[knot], 0.0)
            probabilities[text, label] = 1 / (1 + np.exp(min(-bent, 700.0)))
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
        chosen[text, likeliest] |= not labelled and logits[text, likeliest] > NEVER
