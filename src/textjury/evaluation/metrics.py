"""How right, and how well calibrated, a model's answers are. Labels and answers are sparse [texts, classes]."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from textjury.evaluation.ranking import Ranking, rankings
from textjury.model.fingerprints import share_trained_on
from textjury.model.inputs import match_labels
from textjury.model.model import Model
from textjury.model.predictions import Predictions, Rule
from textjury.runtime.errors import InputError
from textjury.training.scores import ClassScores

CALIBRATION_BINS = 15
_TOP = (1, 3, 5)


@dataclass(frozen=True)
class Reliability:
    """Claims sorted into equal-width bins of probability. Empty bins are left out."""

    claimed: np.ndarray  # the mean probability in each bin
    observed: np.ndarray  # the share of its claims that came true
    counts: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, came_true: np.ndarray, bins: int = CALIBRATION_BINS) -> Reliability:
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
    """Predictions beside the right answers.

    `truth` may go on past the model's classes, to the `unseen` labels that it never met. Those are always errors.
    """

    def __init__(
        self, predictions: Predictions, truth: scipy.sparse.csr_array, unseen: Sequence[str] = (), trained_on: float = 0
    ) -> None:
        classes = predictions.rule.labels.classes
        self.predictions, self.truth, self.unseen, self.names = predictions, truth, list(unseen), [*classes, *unseen]
        self.trained_on = trained_on  # about what share of the rows the model was trained on
        self.answers, self.scores = predictions.matrix(len(self.names)), ClassScores.of(predictions, truth)
        self.missed, self.extra = truth > self.answers, self.answers > truth
        self.right = (
            np.diff((self.missed + self.extra).indptr) == 0
        )  # a multi-label answer is right when its whole set is
        self.sound = predictions.right(truth)  # what abstention promises: no wrong label
        self.true_columns = predictions.by_column(truth) > 0
        if predictions.multilabel:  # each label that is given is one claim
            self.reliability = Reliability.of(
                *(t[predictions.chosen] for t in (predictions.probabilities, self.true_columns))
            )
        else:
            self.reliability = Reliability.of(predictions.confidence, self.right)

    @classmethod
    def of(
        cls, model: Model, texts: Sequence[str], labels: Any, n_jobs: int | None, rule: Rule | None = None
    ) -> Evaluation:
        truth, unseen = match_labels(labels, model.labels)
        if len(texts) != truth.shape[0] or not len(texts):
            raise InputError(
                f"there are {len(texts):,} texts and {truth.shape[0]:,} labels: give some, and one for each text"
            )
        if unseen and not truth[:, : len(model.classes)].nnz:
            raise InputError(
                f"The model knows none of these labels, such as {unseen[0]!r}: its own are like {model.classes[0]!r}. "
                "Check which column holds the labels."
            )
        return cls(model.predict(texts, n_jobs, rule), truth, unseen, share_trained_on(model.arrays, texts))

    @cached_property
    def confusions(self) -> np.ndarray:
        """int [pairs, 3] of (true class, class given instead, texts), commonest first.

        For multi-label data, each label that a text missed is paired with each that it was wrongly given.
        """
        pairs = (self.missed.astype(np.int64).T @ self.extra.astype(np.int64)).tocoo()
        return np.column_stack([pairs.row, pairs.col, pairs.data])[np.lexsort((pairs.col, pairs.row, -pairs.data))]

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        return rankings(self.predictions, self.true_columns, self.scores.support)

    def abstention(self, rule: Rule) -> dict[str, float | None]:
        """What comes of answering only the texts on which this rule does not abstain."""
        predictions = replace(
            self.predictions, rule=replace(self.predictions.rule, confidence_needed=rule.confidence_needed)
        )
        answered = np.equal(np.asarray(predictions.abstained), False)
        precision = float(self.sound[answered].mean()) if answered.any() else None
        return {"precision": precision, "coverage": float(answered.mean())}

    def at_k(self) -> list[dict[str, float]]:
        """Of each text's k likeliest labels: the share that is right, and the share of its labels that they find."""
        columns = np.argsort(-self.predictions.probabilities, axis=1, kind="stable")[:, : max(_TOP)]
        hits, due = np.take_along_axis(self.true_columns, columns, axis=1).cumsum(axis=1), np.diff(self.truth.indptr)
        return [
            {
                "k": k,
                "precision": hits[:, k - 1].mean() / k,
                "recall": (hits[:, k - 1] / due.clip(1)).sum() / max(np.count_nonzero(due), 1),
            }
            for k in _TOP
            if k <= hits.shape[1]
        ]

    def figures(self, most_confusions: int = 10) -> dict[str, Any]:
        """Everything as plain values, ready for JSON."""
        scores, names, rankings = self.scores, self.names, self.rankings
        columns = {name: getattr(scores, name).tolist() for name in ("precision", "recall", "f1", "support")}

        def ranked(numbers: Sequence[int]) -> dict[str, float | None]:
            known = [rankings[number] for number in numbers if number in rankings]
            return {
                name: sum(getattr(one, name) for one in known) / len(known) if known else None
                for name in ("average_precision", "roc_auc")
            }

        return {
            "n": len(self.right),
            "accuracy": float(self.right.mean()),
            "macro_f1": scores.macro_f1,
            "micro_f1": scores.micro_f1,
            **ranked(list(rankings)),
            "at_k": self.at_k(),
            "calibration_error": self.reliability.error,
            "unfamiliar": float(self.predictions.unfamiliar.mean()),
            "trained_on": self.trained_on,
            "unseen_labels": self.unseen,
            "unseen_rows": int(np.count_nonzero(np.diff(self.truth[:, len(names) - len(self.unseen) :].indptr))),
            "classes": [
                {
                    "label": names[number],
                    **{name: column[number] for name, column in columns.items()},
                    **ranked([number]),
                }
                for number in np.flatnonzero(scores.present).tolist()
            ],
            "confusions": [
                {"label": names[given], "predicted": names[instead], "count": count}
                for given, instead, count in self.confusions[:most_confusions].tolist()
            ],
        }
