"""Indexing runs of unequal length that lie end to end."""

import numpy as np


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`range(start, start + length)` for each pair, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def window_counts(lengths: np.ndarray, size: int, stride: int, padding: int) -> np.ndarray:
    """For each padded run, enough windows to reach its end, and never none."""
    return np.maximum(lengths + 2 * padding - size + stride - 1, 0) // stride + 1


def distinct_in_runs(values: np.ndarray, lengths: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """Each run's distinct values, which are below `bound`: the runs, and the values."""
    pairs = np.sort(np.repeat(np.arange(len(lengths)), lengths) * bound + values)  # far quicker than np.unique
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], bound)
