"""How right, and how well calibrated, a model's answers are. Labels and answers are sparse [texts, classes]."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from textjury.evaluation.ranking import Ranking, rankings, true_ranks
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
        self,
        predictions: Predictions,
        truth: scipy.sparse.csr_array,
        unseen: Sequence[str] = (),
        trained_on: float = 0,
        n_jobs: int | None = 1,
    ) -> None:
        classes = predictions.rule.labels.classes
        self.predictions, self.truth, self.unseen, self.names = predictions, truth, list(unseen), [*classes, *unseen]
        self.trained_on = trained_on  # about what share of the rows the model was trained on
        self._n_jobs = n_jobs
        self.answers = predictions.matrix(len(self.names))
        self.missed, self.extra = truth > self.answers, self.answers > truth
        self.scores = ClassScores.count(self.answers, truth)
        # A multi-label answer is right when its whole set is.
        self.right = np.diff(self.missed.indptr + self.extra.indptr) == 0
        self.true_columns = predictions.by_column(truth) > 0

    @classmethod
    def of(
        cls,
        model: Model,
        texts: Sequence[str],
        labels: Any,
        n_jobs: int | None,
        rule: Rule | None = None,
        places: np.ndarray | None = None,
    ) -> Evaluation:
        """With `places`, text `i` has `labels[places[i]]`, so that labels which repeat are read once."""
        truth, unseen = match_labels(labels, model.labels)
        truth = truth if places is None else truth[places]
        if len(texts) != truth.shape[0] or not len(texts):
            raise InputError(
                f"there are {len(texts):,} texts and {truth.shape[0]:,} labels: give some, and one for each text"
            )
        if unseen and not truth[:, : len(model.classes)].nnz:
            raise InputError(
                f"The model knows none of these labels, such as {unseen[0]!r}: its own are like {model.classes[0]!r}. "
                "Check which column holds the labels."
            )
        return cls(model.predict(texts, n_jobs, rule), truth, unseen, share_trained_on(model.arrays, texts), n_jobs)

    @cached_property
    def sound(self) -> np.ndarray:
        """bool [texts]: what abstention promises, which is no wrong label."""
        return self.predictions.right(self.truth)

    @cached_property
    def reliability(self) -> Reliability:
        predictions = self.predictions
        if predictions.multilabel:  # each label that is given is one claim
            return Reliability.of(predictions.probabilities[predictions.chosen], self.true_columns[predictions.chosen])
        return Reliability.of(predictions.confidence, self.right)

    @cached_property
    def confusions(self) -> np.ndarray:
        """int [pairs, 3] of (true class, class given instead, texts), commonest first.

        For multi-label data, each label that a text missed is paired with each that it was wrongly given.
        """
        pairs = (self.missed.astype(np.int64).T @ self.extra.astype(np.int64)).tocoo()
        return np.column_stack([pairs.row, pairs.col, pairs.data])[np.lexsort((pairs.col, pairs.row, -pairs.data))]

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        return rankings(self.predictions, self.true_columns, self.scores.support, self._n_jobs)

    def abstention(self, rule: Rule) -> dict[str, float | None]:
        """What comes of answering only the texts on which this rule does not abstain."""
        predictions = replace(
            self.predictions, rule=replace(self.predictions.rule, confidence_needed=rule.confidence_needed)
        )
        assert predictions.abstained is not None
        answered = ~predictions.abstained
        precision = float(self.sound[answered].mean()) if answered.any() else None
        return {"precision": precision, "coverage": float(answered.mean())}

    def at_k(self) -> list[dict[str, float]]:
        """Of each text's k likeliest labels: the share that is right, and the share of its labels that they find."""
        texts, ranks = true_ranks(self.predictions.probabilities, self.true_columns, self._n_jobs)
        due = np.diff(self.truth.indptr)
        hits = {k: np.bincount(texts[ranks < k], minlength=len(due)) for k in _TOP if k <= self.true_columns.shape[1]}
        divisors, labelled = due.clip(1), max(np.count_nonzero(due), 1)
        return [
            {"k": k, "precision": own.mean() / k, "recall": (own / divisors).sum() / labelled}
            for k, own in hits.items()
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
