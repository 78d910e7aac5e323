"""The wrong answers that the model was surest of, with the words that misled it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textjury.evaluation.highlight import Piece, pieces
from textjury.evaluation.metrics import Evaluation
from textjury.model.explanation import explain
from textjury.model.labels import Label
from textjury.model.model import Model

_MOST_MISTAKES = 20
_MOST_SPANS = 8


@dataclass(frozen=True)
class Mistake:
    row: int
    labels: list[Label]
    answers: list[Label]
    explained: Label  # a label that was wrongly given or, failing that, missed
    probability: float  # of that label
    pieces: list[Piece]


def worst_mistakes(model: Model, texts: Sequence[str], evaluation: Evaluation) -> list[Mistake]:
    rows, names = np.flatnonzero(~evaluation.right), evaluation.names
    truth, chosen = evaluation.truth[rows], evaluation.chosen[rows]
    if model.multilabel:
        known, probabilities = len(model.classes), evaluation.verdicts.probabilities[rows]
        # A label that was wrongly given has evidence to show, so it comes before any that was missed.
        extra, missed = (chosen & ~truth)[:, :known], (truth & ~chosen)[:, :known]
        faults = np.select([extra, missed], [probabilities, -probabilities], -2)
        sureness, numbers = faults.max(axis=1), faults.argmax(axis=1)
        numbers = np.where(sureness > -2, numbers, probabilities.argmax(axis=1))  # only unseen labels were missed
    else:
        sureness, numbers = evaluation.verdicts.confidence[rows], chosen

    def named(answer: np.ndarray) -> list[Label]:
        return [names[number] for number in (np.flatnonzero(answer) if model.multilabel else [answer])]

    found = []
    for place in np.argsort(-sureness, kind="stable")[:_MOST_MISTAKES]:
        row = int(rows[place])
        why = explain(model, texts[row], model.classes[numbers[place]], _MOST_SPANS)
        marked = pieces(texts[row], why.spans)
        found.append(Mistake(row, named(truth[place]), named(chosen[place]), why.label, why.probability, marked))
    return found
