"""How right, and how well calibrated, a model's answers are.

Answers (`truth`, `chosen`) are class numbers [texts] or, for multi-label data, bool [texts, classes].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textjury.model.labels import Label
from textjury.model.predictions import Verdicts

CALIBRATION_BINS = 15


@dataclass(frozen=True)
class ClassScores:
    """Counts for each class. A ratio with nothing under it is 0."""

    hits: np.ndarray
    support: np.ndarray  # texts that have the class
    predicted: np.ndarray  # texts that were given it

    @classmethod
    def of(cls, truth: np.ndarray, chosen: np.ndarray, classes: int) -> "ClassScores":
        if truth.ndim == 2:
            return cls((truth & chosen).sum(axis=0), truth.sum(axis=0), chosen.sum(axis=0))
        return cls(*(np.bincount(numbers, minlength=classes) for numbers in (truth[truth == chosen], truth, chosen)))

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
        return float(2 * self.hits.sum() / max(self.support.sum() + self.predicted.sum(), 1))


def is_right(truth: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """bool [texts]. A multi-label answer is right when the whole set is."""
    return (truth == chosen).all(axis=1) if truth.ndim == 2 else truth == chosen


def confusions(truth: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """int [pairs, 3] of (true class, class given instead, texts), commonest first.

    For multi-label data, each label that a text missed is paired with each that it was wrongly given.
    """
    if truth.ndim == 2:
        rows, missed = np.nonzero(truth & ~chosen)
        pairs, instead = np.nonzero((chosen & ~truth)[rows])
        truth, chosen = missed[pairs], instead
    wrong = truth != chosen
    base = int(chosen.max(initial=0)) + 1
    keys, counts = np.unique(truth[wrong].astype(np.int64) * base + chosen[wrong], return_counts=True)
    return np.column_stack([*np.divmod(keys, base), counts])[np.argsort(-counts, kind="stable")]


@dataclass(frozen=True)
class Reliability:
    """Claims sorted into equal-width bins of probability. Empty bins are left out."""

    claimed: np.ndarray  # the mean probability in each bin
    observed: np.ndarray  # the share of its claims that came true
    counts: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, came_true: np.ndarray, bins: int = CALIBRATION_BINS) -> "Reliability":
        place = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], probabilities)
        counts = np.bincount(place)
        used = counts > 0
        claimed, observed = (np.bincount(place, values)[used] / counts[used] for values in (probabilities, came_true))
        return cls(claimed, observed, counts[used])

    @property
    def error(self) -> float:
        """The expected calibration error: the gap between claimed and observed, averaged over the claims."""
        return float(self.counts @ np.abs(self.claimed - self.observed) / max(self.counts.sum(), 1))


class Evaluation:
    """Verdicts beside the right answers.

    `truth` may go on past the model's classes, to the `unseen` labels that it never met. Those are always errors.
    """

    def __init__(self, verdicts: Verdicts, truth: np.ndarray, classes: Sequence[Label], unseen: Sequence[str] = ()):
        self.verdicts, self.truth, self.unseen, self.names = verdicts, truth, list(unseen), [*classes, *unseen]
        self.multilabel = truth.ndim == 2
        chosen, known = verdicts.chosen, len(classes)
        self.chosen = np.pad(chosen, [(0, 0), (0, len(unseen))]) if self.multilabel else chosen
        self.right = is_right(truth, self.chosen)
        self.scores = ClassScores.of(truth, self.chosen, len(self.names))
        if self.multilabel:
            self.has_unseen = truth[:, known:].any(axis=1)
            # What abstention promises: no wrong label. Each label that is given is one claim.
            self.sound = verdicts.right(truth[:, :known]) & (chosen.any(axis=1) | ~self.has_unseen)
            self.reliability = Reliability.of(verdicts.probabilities[chosen], truth[:, :known][chosen])
        else:
            self.has_unseen = truth >= known
            self.sound = self.right
            self.reliability = Reliability.of(verdicts.confidence, self.right)

    def abstention(self, trusted: np.ndarray) -> dict[str, float | None]:
        """What came of answering only the `trusted` texts."""
        precision = float(self.sound[trusted].mean()) if trusted.any() else None
        return {"precision": precision, "coverage": float(trusted.mean())}

    def figures(self, most_confusions: int = 10) -> dict[str, Any]:
        """Everything as plain values, ready for JSON."""
        scores, names = self.scores, self.names
        columns = {name: getattr(scores, name).tolist() for name in ("precision", "recall", "f1", "support")}
        return {
            "n": len(self.truth),
            "accuracy": float(self.right.mean()),
            "macro_f1": scores.macro_f1,
            "micro_f1": scores.micro_f1,
            "calibration_error": self.reliability.error,
            "unseen_labels": self.unseen,
            "unseen_rows": int(self.has_unseen.sum()),
            "classes": [
                {"label": names[number], **{name: column[number] for name, column in columns.items()}}
                for number in np.flatnonzero(scores.present)
            ],
            "confusions": [
                {"label": names[given], "predicted": names[instead], "count": count}
                for given, instead, count in confusions(self.truth, self.chosen)[:most_confusions].tolist()
            ],
        }
