"""A threshold for each label of multi-label data, tuned for micro-F1 on held-out rows."""

import numpy as np

# A label's own threshold counts for half once it has this many held-out examples. Rare ones take the common one.
_HALF_TRUST = 300
_CANDIDATES = np.linspace(0.05, 0.95, 91)


def tune_thresholds(probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[labels], from [rows, labels] of probabilities and of 0 or 1, and a weight for each row."""
    labels = truth.shape[1]
    # [labels, candidates]: the weight of the rows, and of the right ones, that each threshold would accept.
    cells = np.searchsorted(_CANDIDATES, probabilities, side="right") + np.arange(labels) * (len(_CANDIDATES) + 1)

    def above(amounts: np.ndarray) -> np.ndarray:
        sums = np.bincount(cells.ravel(), amounts.ravel(), labels * (len(_CANDIDATES) + 1)).reshape(labels, -1)
        return np.cumsum(sums[:, :0:-1], axis=1)[:, ::-1]

    right = truth * weights[:, None]
    accepted, hits = above(np.broadcast_to(weights[:, None], truth.shape)), above(right)
    f1 = 2 * hits.sum(axis=0) / np.maximum(accepted.sum(axis=0) + right.sum(), 1e-9)
    # For calibrated probabilities, the best threshold is half the best F1 (Lipton et al. 2014). That is steadier than
    # the peak of the curve, and it is the price of accepting a row when each label looks for its own threshold.
    common = max(f1.max() / 2, _CANDIDATES[0]) if right.any() else 0.5
    profit = hits - common * accepted - 1e-3 * np.abs(_CANDIDATES - common)
    examples = truth.sum(axis=0)
    return common + (_CANDIDATES[profit.argmax(axis=1)] - common) * examples / (examples + _HALF_TRUST)
