"""What each member of a jury adds on the test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textjury.evaluation.metrics import Evaluation
from textjury.model.metadata import MemberSummary
from textjury.model.model import Model
from textjury.model.predictions import Predictions
from textjury.training.scores import ClassScores, solo_score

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
    def of(cls, model: Model, texts: Sequence[str], evaluation: Evaluation) -> Parts:
        most = _MOST_ROWS if model.shortlists else min(_MOST_ROWS, _MOST_CELLS // len(model.classes))
        rows = np.sort(np.random.default_rng(0).permutation(len(texts))[:most])
        truth, scores = evaluation.truth[rows], list(model.scores(model.encode([texts[row] for row in rows.tolist()])))
        logits, numbers = model.vote.logits(scores)

        def score(logits: np.ndarray) -> float:
            return ClassScores.of(Predictions(logits, evaluation.predictions.rule, numbers), truth).micro_f1

        voters, parts = iter(scores), []
        for summary in model.summary.members:
            if not summary.weight or (voter := next(voters, None)) is None:
                parts.append(Part(summary))
                continue
            (number, own), without = voter, None
            if len(scores) > 1:
                rest = model.vote.logits(others for others in scores if others[0] != number)[0]
                if model.multilabel:  # the thresholds expect the whole jury's level and spread
                    rest = (rest - rest.mean()) / np.float32(max(1 - summary.weight, 1e-6)) + logits.mean()
                without = score(rest)
            parts.append(Part(summary, solo_score(own, truth, model.labels), without))
        return cls(parts, score(logits), len(rows))
