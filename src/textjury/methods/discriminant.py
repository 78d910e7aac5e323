"""Linear discriminant analysis of dense vectors. With a few rows a class, it beats a logistic regression."""

import numpy as np
import scipy.linalg
import scipy.sparse

from textjury.methods.targets import Targets

_ROWS_TO_TRUST = 900  # with so many rows, the measured covariance counts as much as a round one
_MOST_SHRINKAGE = 3.0
_ROWS_FOR_OWN_LENGTH = 10
_SEPARATION = 8.0  # in log-odds, of a typical class's mean. The measured one says more about the number of rows.
_TELLING_RANK = 0.75  # 0.5 is chance


def fit_discriminant(vectors: np.ndarray, targets: Targets, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights [width, outputs] and bias [outputs]. `vectors` has a line of about unit length for each of `rows`."""
    weights, answers = targets.weights[rows] / targets.weights[rows].mean(), targets.positives[rows].astype(np.float32)
    if targets.outputs == 1:
        answers = scipy.sparse.csr_array(np.hstack([1 - answers.toarray(), answers.toarray()]))
    exclusive = targets.softmax or targets.outputs == 1
    centre = weights @ vectors / len(rows)
    vectors, counts = vectors - centre, weights @ answers
    means = answers.T @ (vectors * weights[:, None]) / counts.clip(1e-6)[:, None]  # [classes, width]

    residuals = vectors - answers @ means if exclusive else vectors
    covariance = residuals.T @ (residuals * weights[:, None]) / len(rows)
    roundness = min(_ROWS_TO_TRUST / len(rows), _MOST_SHRINKAGE) * np.trace(covariance) + 0.01
    covariance[np.diag_indices_from(covariance)] += roundness / len(covariance)
    directions = scipy.linalg.cho_solve(scipy.linalg.cho_factor(covariance), means.T)
    squares = (means.T * directions).sum(axis=0).clip(1e-9)

    # Noise lengthens the mean of a few rows, which would lose their class many texts. It gets a typical length.
    typical = counts @ squares / max(counts.sum(), 1e-6) + 1e-9
    steadied = typical * (squares / typical) ** (counts / (counts + _ROWS_FOR_OWN_LENGTH))
    scale = _SEPARATION / max(typical, 1)
    directions *= scale * np.sqrt(steadied / squares)
    bias = -scale * steadied / 2 - centre @ directions
    if not exclusive:
        bias += np.log((counts + 0.5) / (len(rows) - counts + 0.5))
    elif targets.outputs == 1:
        directions, bias = np.diff(directions), np.diff(bias)
    return directions.astype(np.float32), bias.astype(np.float32)


def spoken(name: str) -> str:
    """A class's name as words: `card_arrival` and `sci.space` are not how texts put it."""
    spaced = "".join(
        " " * (before.islower() and letter.isupper()) + (" " if letter in "_./:|-" else letter)
        for before, letter in zip(f" {name}", name, strict=False)
    )
    return " ".join(spaced.split())


def names_tell(similarities: np.ndarray, answers: scipy.sparse.csr_array) -> bool:
    """Whether texts are much more like their own class's name than the others'. Both are [rows, classes]."""
    rows, classes = answers.nonzero()
    if not len(rows) or answers.shape[1] < 3:
        return False
    differences = similarities[rows, classes][:, None] - similarities[rows]
    return bool(0.5 + np.sign(differences).sum(axis=1).mean() / (2 * answers.shape[1] - 2) > _TELLING_RANK)


def with_names(targets: Targets) -> Targets:
    """One more row for each output, which has only that label."""
    own = scipy.sparse.eye_array(targets.outputs, dtype=targets.positives.dtype, format="csr")
    weights = np.pad(targets.weights, (0, targets.outputs), constant_values=1)
    return Targets(scipy.sparse.vstack([targets.positives, own], "csr"), targets.softmax, weights)
