"""What held-out scores decide: the vote's weights, the thresholds, and how far the verdicts can be trusted."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from textjury.methods.targets import Targets
from textjury.methods.vote import fit_vote, spread
from textjury.model.abstention import precision_curve
from textjury.model.predictions import Rule, Verdicts
from textjury.runtime.arrays import Arrays
from textjury.spec.jury import Jury
from textjury.training.thresholds import tune_thresholds


@dataclass(frozen=True)
class Ballot:
    seated: np.ndarray  # the numbers of the members that stay
    shares: np.ndarray  # their shares of the vote
    arrays: Arrays
    verdicts: Verdicts  # on the held-out rows
    score: float | None


@dataclass(frozen=True)
class Examiner:
    jury: Jury
    priors: np.ndarray  # [members]
    targets: Targets
    truth: scipy.sparse.csr_array  # [rows, classes]
    multilabel: bool

    @property
    def at_least_one(self) -> bool:
        return bool(np.diff(self.truth.indptr).all())

    def ballot(self, scores: np.ndarray, rows: np.ndarray, members: np.ndarray) -> Ballot:
        """`scores[members, rows, outputs]` come from fits that did not see `rows`."""
        weights, bias = fit_vote(scores, self.targets, rows, self.priors[members], equal=self.jury.vote == "equal")
        shares = weights * [spread(own, self.targets.softmax) for own in scores] if len(rows) else weights
        shares = shares / shares.sum()
        if (idle := shares < min(self.jury.dismiss_below, shares.max())).any():
            return self.ballot(scores[~idle], rows, members[~idle])
        arrays = {"vote.weights": weights.astype(np.float32), "vote.bias": bias.astype(np.float32)}
        logits = np.einsum("m,mro->ro", arrays["vote.weights"], scores) + arrays["vote.bias"]
        truth, known = self._truth(rows), np.ones(len(rows), bool)
        if self.multilabel:
            probabilities = Verdicts(logits, known, Rule(np.zeros(logits.shape[1]))).probabilities
            arrays["vote.thresholds"] = tune_thresholds(probabilities, truth, self.targets.weights[rows])
        verdicts = Verdicts(logits, known, Rule(arrays.get("vote.thresholds"), self.at_least_one))
        arrays["precision_curve"] = precision_curve(verdicts.confidence, verdicts.right(truth))
        return Ballot(members, shares, arrays, verdicts, verdicts.score(truth) if len(rows) else None)

    def score_alone(self, scores: np.ndarray, rows: np.ndarray) -> float | None:
        """One member's accuracy or, for multi-label data, its micro-F1 where precision equals recall."""
        if not len(rows):
            return None
        truth, rule = self._truth(rows), Rule()
        if self.multilabel:
            rank = min(max(truth.size - truth.sum(), 0), truth.size - 1)
            scores, rule = (
                scores - np.partition(scores, rank, axis=None)[rank],
                Rule(np.full(truth.shape[1], 0.5), False),
            )
        return Verdicts(scores, np.ones(len(rows), bool), rule).score(truth)

    def _truth(self, rows: np.ndarray) -> np.ndarray:
        return self.truth[rows].toarray().astype(bool)
