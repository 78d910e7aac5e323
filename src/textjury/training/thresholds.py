"""Thresholds from held-out predictions: those of multi-label data, and the curves that give the others on request."""

import numpy as np
import scipy.sparse

from textjury.model.curves import ALL_CLASSES
from textjury.model.labels import LabelSet
from textjury.model.predictions import Predictions, Rule
from textjury.model.vote import doubt

# A label's own threshold counts for half once it has this many held-out examples. Rare ones take the common one.
_HALF_TRUST = 300
_CANDIDATES = np.linspace(0.05, 0.95, 91)
# Of the score: what twice the speed is worth, and the most that may go, by not asking slow members.
_DOUBLING, _MOST_LOSS = 0.0025, 0.003
_QUICK_TIME = 0.01  # of the quick members, against the slow
_USUAL_THRESHOLD = 0.3
_POINTS, _CLASS_POINTS = 250, 24  # of a curve
_FEWEST_MISTAKES, _FEWEST_EXAMPLES = 3, 4  # for a class to have a curve of precision, and of recall


def tune_thresholds(
    predictions: Predictions, truth: scipy.sparse.csr_array, weights: np.ndarray, balanced: bool = False
) -> np.ndarray:
    """[labels], tuned for micro-F1 or, if `balanced`, for macro-F1."""
    labels, steps = len(predictions.rule.labels.classes), len(_CANDIDATES) + 1
    rows, columns = (predictions.probabilities >= _CANDIDATES[0]).nonzero()
    numbers = columns if predictions.numbers is None else predictions.numbers[rows, columns]
    met, places = np.unique(numbers, return_inverse=True)
    cells = np.searchsorted(_CANDIDATES, predictions.probabilities[rows, columns], side="right") + places * steps

    def above(amounts: np.ndarray) -> np.ndarray:
        """[labels that were met, candidates]: how much of these amounts each threshold would accept."""
        return np.cumsum(np.bincount(cells, amounts, len(met) * steps).reshape(-1, steps)[:, :0:-1], axis=1)[:, ::-1]

    accepted, hits = above(weights[rows]), above(weights[rows] * predictions.by_column(truth)[rows, columns])
    f1 = 2 * hits.sum(axis=0) / np.maximum(accepted.sum(axis=0) + (weights @ truth).sum(), 1e-9)
    # For calibrated probabilities, the best threshold is half the best F1 (Lipton et al. 2014). That is steadier than
    # the peak of the curve, and it is the price of accepting a row when each label looks for its own threshold.
    common = max(f1.max() / 2, _CANDIDATES[0]) if truth.nnz else 0.5
    price, half_trust = np.full(len(met), common), _HALF_TRUST
    if balanced:  # each label's own best F1 takes the place of that of all
        best = (2 * hits / np.maximum(accepted + (weights @ truth)[met, None], 1e-9)).max(axis=1, initial=0)
        price, half_trust = np.maximum(best / 2, _CANDIDATES[0]), _HALF_TRUST // 10
    profit = hits - price[:, None] * accepted - 1e-3 * np.abs(_CANDIDATES - price[:, None])
    thresholds, examples = np.full(labels, common), truth.sum(axis=0)[met]
    thresholds[met] = price + (_CANDIDATES[profit.argmax(axis=1)] - price) * examples / (examples + half_trust)
    return thresholds


def doubt_needed(whole: np.ndarray, quick: np.ndarray, labels: LabelSet) -> float:
    """The quick vote's doubt from which the whole jury is heard, given the log-odds of both.

    The whole jury's probabilities say what each quick answer loses. A few hundred labels would mostly show chance.
    """
    rule = Rule(labels, np.full(labels.outputs, _USUAL_THRESHOLD) if labels.multilabel else None)
    best, own = Predictions(whole, rule), Predictions(quick, rule)
    if labels.multilabel:  # at the best threshold, this is a label's part in micro-F1
        losses = ((best.probabilities - _USUAL_THRESHOLD) * (best.chosen.astype(int) - own.chosen)).sum(axis=1)
    else:
        losses = best.confidence - best.probabilities[np.arange(len(quick)), own.chosen]
    doubts = doubt(quick, labels)
    order = np.argsort(doubts, kind="stable")
    lost = (np.cumsum(losses[order]) - losses[order]) / max(len(best.given[0]), 1)  # if asking starts at each row
    times = np.linspace(1, 0, len(order), endpoint=False) + _QUICK_TIME
    return float(doubts[order[np.where(lost <= _MOST_LOSS, lost + _DOUBLING * np.log2(times), np.inf).argmin()]])


def precision_curves(predictions: Predictions, truth: scipy.sparse.csr_array) -> np.ndarray:
    """One curve for all answers, and one for each class that has made some mistakes. `model.curves` has the form."""
    confidence, right, owners = predictions.confidence.astype(np.float32), predictions.right(truth), predictions.weakest
    curves = [_precision_curve(ALL_CLASSES, confidence, right, _POINTS)]
    if not predictions.multilabel:
        # A short run of right answers may be luck, which the probabilities of those answers give away.
        trials, hits = curves[0][:, 2], curves[0][:, 3]
        hits += (_precision_curve(ALL_CLASSES, confidence, confidence, _POINTS)[:, 3] - hits) * 200 / (500 + trials)
    for number in np.flatnonzero(np.bincount(owners[~right & (owners >= 0)]) >= _FEWEST_MISTAKES):
        curves.append(
            _precision_curve(int(number), confidence[owners == number], right[owners == number], _CLASS_POINTS)
        )
    return np.concatenate(curves, dtype=np.float32)


def _precision_curve(number: int, confidence: np.ndarray, right: np.ndarray, points: int) -> np.ndarray:
    order = np.argsort(confidence, kind="stable")
    ranked = confidence[order]
    thresholds = np.unique(ranked[:: len(ranked) // points + 1])
    below, right_below = ranked.searchsorted(thresholds), np.concatenate([[0], np.cumsum(right[order], dtype=float)])
    return np.column_stack(
        [np.full(len(below), number), thresholds, len(ranked) - below, right_below[-1] - right_below[below]]
    )


def recall_curves(predictions: Predictions, truth: scipy.sparse.csr_array) -> np.ndarray:
    """For each class with some examples, the probabilities that they got: closely spaced among the lowest."""
    rows, columns = predictions.by_column(truth).nonzero()
    numbers = columns if predictions.numbers is None else predictions.numbers[rows, columns]
    probabilities, examples = predictions.probabilities[rows, columns], truth.sum(axis=0)
    order = np.lexsort((probabilities, numbers))
    starts, curves = numbers[order].searchsorted(np.arange(len(examples) + 1)), [np.empty((0, 4))]
    for number in np.flatnonzero((examples >= _FEWEST_EXAMPLES) & (np.diff(starts) > 0)):
        own = probabilities[order[starts[number] : starts[number + 1]]]  # without those that missed the short list
        ranks = np.unique(np.geomspace(1, len(own), _CLASS_POINTS).round().astype(np.int64)) - 1
        curves.append(np.column_stack(np.broadcast_arrays(number, own[ranks], examples[number], len(own) - ranks)))
    return np.concatenate(curves, dtype=np.float32)
