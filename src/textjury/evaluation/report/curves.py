"""What is gained and lost as a threshold moves: precision against coverage, and against recall."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.ranking import Ranking
from textjury.model.model import Model
from textjury.training.scores import Estimate, wilson

_POINTS = 200


@dataclass(frozen=True)
class Level:
    """What comes of asking for a precision."""

    asked: float
    answered: int
    coverage: float
    precision: Estimate | None  # None if no text is answered

    @classmethod
    def of(cls, model: Model, evaluation: Evaluation, asked: float) -> Level:
        outcome = evaluation.abstention(model.rule(asked))
        precision, coverage = outcome["precision"], outcome["coverage"] or 0
        answered = round(coverage * len(evaluation.right))
        return cls(asked, answered, coverage, None if precision is None else wilson(precision, answered))

    @property
    def outcome(self) -> Literal["none", "met", "short", "missed"]:
        """It is only `short` if chance could explain the gap."""
        if self.precision is None:
            return "none"
        if self.precision.value >= self.asked:
            return "met"
        return "short" if self.precision.high >= self.asked else "missed"


def coverage_curve(evaluation: Evaluation) -> list[tuple[float, float]]:
    """(coverage, precision) as less and less confident answers are let through."""
    predictions, rows = evaluation.predictions, len(evaluation.right)
    order = np.lexsort((-predictions.confidence, predictions.unfamiliar))
    answered = np.unique(np.ceil(np.linspace(0.01, 1, _POINTS) * rows).astype(np.int64))
    right = np.cumsum(evaluation.sound[order])[answered - 1]
    return list(zip((answered / rows).tolist(), (right / answered).tolist(), strict=True))


def recall_curve(ranking: Ranking) -> list[tuple[float, float]]:
    """(recall, precision) in steps, so that the area under them is the average precision."""
    recall = ranking.recall
    places = np.unique(recall.searchsorted(np.linspace(0, 1, _POINTS)))
    ends, heights = recall[places].tolist(), ranking.precision[places].tolist()
    steps = zip([0, *ends], ends, heights, strict=False)
    return [(across, height) for start, end, height in steps for across in (start, end)]
