"""How much each training row counts. Class weights become row weights, so every method honours them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from textjury.model.labels import LabelSet
from textjury.runtime.errors import InputError


def row_weights(labels: LabelSet, truth: scipy.sparse.csr_array, class_weight: Any, sample_weight: Any) -> np.ndarray:
    """float32 [rows]. Only ratios matter: the weights that are not zero have a mean of 1.

    "balanced" changes no weight. Moving the vote, as far as held-out rows show a gain, does better.
    """
    rows = truth.shape[0]
    weights = np.ones(rows) if sample_weight is None else _numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, but there are {rows} texts")
    if isinstance(class_weight, Mapping):
        if unknown := set(class_weight) - set(labels.classes):
            raise InputError(f"class_weight names labels that are not in the data: {sorted(unknown, key=str)!r:.200}")
        counts, of_class = truth.sum(axis=1), _numbers([class_weight.get(c, 1) for c in labels.classes], "class_weight")
        weights = weights * np.where(counts, truth @ of_class / np.maximum(counts, 1), 1)  # the mean over its labels
    elif class_weight is not None and not (isinstance(class_weight, str) and class_weight == "balanced"):
        raise InputError(f"class_weight must be 'balanced' or a mapping from label to weight, not {class_weight!r:.40}")
    if np.count_nonzero(weights @ truth) < (1 if labels.multilabel else 2):
        raise InputError("the weights leave fewer than two classes to learn from")
    return (weights / weights[weights > 0].mean()).astype(np.float32)


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        numbers = np.asarray(values, np.float64)
    except TypeError, ValueError:
        numbers = np.array(np.nan)
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError(f"{name} must hold finite numbers that are not negative")
    return numbers
