"""The wrong answers that the model was surest of, with the words that misled it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from textjury.evaluation.metrics import Evaluation
from textjury.model.explanation import Piece, explain, pieces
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
    rows, predictions = np.flatnonzero(~evaluation.right), evaluation.predictions
    sureness, numbers = predictions.confidence[rows], predictions.weakest[rows]
    if model.multilabel:
        # A label that was wrongly given has evidence to show, so it comes before any that was missed.
        true, chosen, probabilities = (
            evaluation.true_columns[rows],
            predictions.chosen[rows],
            predictions.probabilities[rows],
        )
        faults = np.select([chosen & ~true, true & ~chosen], [probabilities, -probabilities], probabilities - 3)
        sureness, columns = faults.max(axis=1, initial=-3), faults.argmax(axis=1)
        numbers = columns if predictions.numbers is None else predictions.numbers[rows, columns]

    def named(table: scipy.sparse.csr_array, row: int) -> list[Label]:
        return [evaluation.names[number] for number in table[[row]].indices]

    found = []
    for place in np.argsort(-sureness, kind="stable")[:_MOST_MISTAKES]:
        row = int(rows[place])
        number = numbers[place]
        if sureness[place] < -1:  # no column is at fault: what was missed is off the short list, or no class at all
            number = min(evaluation.missed[[row]].indices)
        why = explain(model, texts[row], model.classes[number] if number < len(model.classes) else None, _MOST_SPANS)
        labels, answers = named(evaluation.truth, row), named(evaluation.answers, row)
        found.append(Mistake(row, labels, answers, why.label, why.probability, pieces(texts[row], why.spans)))
    return found
