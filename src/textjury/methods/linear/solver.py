"""Dual coordinate descent for one-against-rest SVMs with squared hinge loss (Hsieh et al. 2008).

Every output takes its step in the same pass over a row, on a `[feature, output]` table. Output `c` may see feature
`f` multiplied by its own `r[f, c]`: then the table holds `r * w`, and only the update needs `r²`.
"""

import numpy as np

from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import load, maximum, prefetch, store, total, where, zeros

SPARE = 16  # elements after a table whose rows are not whole vectors
_AHEAD = 40  # features between asking for a row of the table and using it


def lanes_for(outputs: int) -> tuple[int, ...]:
    """A kernel's vector width, as the length of a tuple. Only two, since each is compiled separately."""
    return (0,) if outputs == 1 else (0,) * SPARE


@helper
def weighted_sum(
    table: np.ndarray, width: int, column: int, features: np.ndarray, values: np.ndarray, zero: np.ndarray
) -> np.ndarray:
    """A vector of `sum_k values[k] * table[features[k], column:]`, for a flat table of rows `width` long."""
    result = zero
    for k in range(len(features)):
        if k + _AHEAD < len(features):
            prefetch(table, features[np.uint64(k + _AHEAD)] * width + column)
        result += load(table, features[k] * width + column, zero) * values[k]
    return result


@helper
def add_to_rows(
    table: np.ndarray,
    rates: np.ndarray,
    width: int,
    column: int,
    features: np.ndarray,
    values: np.ndarray,
    step: np.ndarray,
) -> None:
    """`table[features[k], column:] += values[k] * step`, times the same cells of `rates` unless that is empty."""
    for k in range(len(features)):
        at = features[k] * width + column
        change = step * load(rates, at, step) if len(rates) else step
        store(table, at, load(table, at, step) + change * values[k])


@kernel
def project(
    offsets: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    table: np.ndarray,
    lanes: tuple[int, ...],
    width: int,
    scores: np.ndarray,
) -> None:
    """`scores = X[rows] @ table`. Whole vectors are read and written, so both flat arrays need a vector to spare."""
    zero = zeros(np.float32, lanes)
    for place in range(len(rows)):
        row = slice(offsets[rows[place]], offsets[rows[place] + 1])
        for column in range(0, width, len(lanes)):
            store(scores, place * width + column, weighted_sum(table, width, column, features[row], values[row], zero))


@kernel
def descend(
    offsets: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    softness: np.ndarray,
    squared_ratios: np.ndarray,
    intercept: float,
    lanes: tuple[int, ...],
    alphas: np.ndarray,
    table: np.ndarray,
    bias: np.ndarray,
) -> float:
    """Take one step on each of `rows`, and return how much the dual objective improved.

    signs, alphas          [texts, width]; a sign is +1 or -1, or 0 in the columns that pad the width to whole vectors
    softness               [texts], 1 / (2 C weight)
    table, squared_ratios  [features, width]; the ratios may be empty
    intercept              the square of a constant feature, whose weight times its value is `bias`
    """
    zero, width = zeros(np.float32, lanes), signs.shape[1]
    gain = 0.0
    for text in rows:
        row = slice(offsets[text], offsets[text + 1])
        present, amounts = features[row], values[row]
        for column in range(0, width, len(lanes)):
            sign, alpha = load(signs, text * width + column, zero), load(alphas, text * width + column, zero)
            score = weighted_sum(table, width, column, present, amounts, zero) + load(bias, column, zero)
            slope = sign * (sign - score) - alpha * softness[text]
            if total(where(alpha + maximum(slope, 0) > 0, 1, zero)) == 0:
                continue  # beyond the margin of every output
            curvature = _squared_length(squared_ratios, width, column, present, amounts, zero)
            curvature += intercept + softness[text]
            change = maximum(alpha + slope / curvature, 0) - alpha
            gain += total(change * (slope - change * curvature * 0.5))
            store(alphas, text * width + column, alpha + change)
            step = change * sign
            store(bias, column, load(bias, column, zero) + step * intercept)
            add_to_rows(table, squared_ratios, width, column, present, amounts, step)
    return gain


@helper
def _squared_length(
    squared_ratios: np.ndarray, width: int, column: int, features: np.ndarray, values: np.ndarray, zero: np.ndarray
) -> np.ndarray:
    """A row's squared length as each output sees it."""
    result = zero
    for k in range(len(features)):
        if len(squared_ratios) == 0:
            result += values[k] * values[k]
            continue
        if k + _AHEAD < len(features):
            prefetch(squared_ratios, features[np.uint64(k + _AHEAD)] * width + column)
        result += load(squared_ratios, features[k] * width + column, zero) * (values[k] * values[k])
    return result
