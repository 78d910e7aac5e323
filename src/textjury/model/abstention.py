"""The confidence that a verdict needs for a given precision."""

import numpy as np

from textjury.runtime.errors import InputError

_POINTS = 250
_CAUTION = 1.0  # standard errors between the precision that validation showed and the one that is promised


def precision_curve(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """[3, points]: rising thresholds, how many held-out verdicts reach each, and how many of those were right."""
    order = np.argsort(confidence, kind="stable")
    ranked = confidence[order]
    thresholds = np.unique(ranked[:: len(ranked) // _POINTS + 1])
    below = ranked.searchsorted(thresholds)
    right_below = np.concatenate([[0], np.cumsum(right[order])])
    return np.array([thresholds, len(ranked) - below, right_below[-1] - right_below[below]], np.float64)


def confidence_needed(curve: np.ndarray, precision: float) -> float:
    """The lowest threshold that the curve supports, or infinity if none does.

    Support is the lower end of Wilson's interval, so a few lucky verdicts prove nothing.
    """
    if not 0 < precision <= 1:
        raise InputError(f"precision must be a fraction above 0 and up to 1, such as 0.95, not {precision}")
    thresholds, accepted, right = curve
    margin = _CAUTION * np.sqrt(accepted * precision * (1 - precision))
    supported = thresholds[right - accepted * precision >= (margin if precision < 1 else np.inf)]
    return float(supported[0]) if len(supported) else np.inf
