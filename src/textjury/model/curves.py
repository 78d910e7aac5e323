"""What held-out rows showed at each threshold, and the threshold that a wanted precision or recall needs.

Curves are one float32 table, whose rows are (class, threshold, trials, hits), sorted by class and then by threshold.
For precision, the trials are the answers that reached the threshold. For recall, they are the rows of the class.
"""

import numpy as np

from textjury.runtime.errors import InputError

ALL_CLASSES = -1

_CAUTION = 0.8  # standard errors between what validation showed and what is promised
_CLEARLY = 2.0  # standard errors by which a class must fall short, to get a threshold of its own


def confidence_needed(curves: np.ndarray, precision: float, classes: int) -> np.ndarray:
    """[classes + 1]: what an answer of each class needs, and last, an answer of no label. It may be infinite."""
    if not 0 < precision <= 1:
        raise InputError(f"precision must be a fraction above 0 and up to 1, such as 0.95, not {precision}")
    owners, thresholds, trials, hits = curves.astype(np.float64).T
    owners = owners.astype(np.int64)
    surplus = (hits - trials * precision) / np.sqrt(trials * precision * (1 - precision) + 1e-9)  # in standard errors

    def lowest(points: np.ndarray) -> np.ndarray:
        found = np.full(classes + 1, np.inf)
        np.minimum.at(found, owners[points], thresholds[points])
        return found

    common = lowest((surplus >= _CAUTION) & (owners == ALL_CLASSES))[ALL_CLASSES]
    reached = (thresholds >= common) & (owners != ALL_CLASSES)
    short = owners[reached & (thresholds == lowest(reached)[owners]) & (surplus < -_CLEARLY)]
    needed = np.full(classes + 1, common)
    needed[short] = lowest(reached & (surplus >= 0))[short]
    return needed


def probability_needed(curves: np.ndarray, number: int, recall: float) -> float | None:
    """The highest threshold at which a class should keep this recall. None if too few of its rows were held out."""
    _, thresholds, trials, hits = curves[curves[:, 0] == number].astype(np.float64).T
    if not len(trials) or trials[0] / (trials[0] + 1) < recall:
        return None
    # The k-th lowest of n probabilities leaves k / (n + 1) of new rows below it, on average.
    missed = (trials[0] + 1) * (1 - recall) - _CAUTION * np.sqrt(trials[0] * recall * (1 - recall))
    return float(np.interp(missed, trials - hits + 1, thresholds))
