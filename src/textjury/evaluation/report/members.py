"""What each member of a jury adds on the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from textjury.evaluation.metrics import ClassScores, Evaluation
from textjury.model.metadata import MemberSummary
from textjury.model.model import Model
from textjury.model.predictions import Verdicts

_MOST_ROWS = 20_000
_MOST_CELLS = 20_000_000  # rows x classes


@dataclass(frozen=True)
class Part:
    summary: MemberSummary
    alone: float | None = None  # None for a member that was left out of the model
    without: float | None = None  # the score of the others; None if there are none


@dataclass(frozen=True)
class Parts:
    """Scores are accuracy or, for multi-label data, micro-F1."""

    members: list[Part]
    together: float
    rows: int  # a random sample, if there are many

    @classmethod
    def of(cls, model: Model, texts: Sequence[str], evaluation: Evaluation) -> "Parts":
        most = min(_MOST_ROWS, _MOST_CELLS // len(model.classes))
        rows = np.sort(np.random.default_rng(0).permutation(len(texts))[:most])
        whole, truth = evaluation.verdicts, evaluation.truth[rows]
        jury = Verdicts(whole.logits[rows], whole.known[rows], whole.rule)

        def score(chosen: np.ndarray) -> float:
            chosen = np.pad(chosen, [(0, 0), (0, len(evaluation.unseen))]) if model.multilabel else chosen
            return ClassScores.of(truth, chosen, len(evaluation.names)).micro_f1

        def alone(scores: np.ndarray) -> np.ndarray:
            if not model.multilabel:
                return replace(jury, logits=scores).chosen
            # A member has no thresholds of its own, so it gives as many labels as the rows have.
            return scores > np.quantile(scores, max(1 - truth.sum() / scores.size, 0))

        corpus = model.encode([texts[row] for row in rows.tolist()])
        seats, parts = zip(model.weights, model.panel.scores(corpus), strict=True), []
        for summary in model.summary.members:
            if not summary.weight or (seat := next(seats, None)) is None:
                parts.append(Part(summary))
                continue
            weight, scores = seat
            without = None
            if len(model.weights) > 1:
                rest = jury.logits - weight * scores
                if model.multilabel:  # the thresholds expect the whole jury's level and spread
                    rest = (rest - rest.mean()) / max(1 - summary.weight, 1e-6) + jury.logits.mean()
                without = score(replace(jury, logits=rest).chosen)
            parts.append(Part(summary, score(alone(scores)), without))
        return cls(parts, score(jury.chosen), len(rows))
