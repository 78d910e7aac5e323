"""Choosing the rows on which the vote is learned and the model is measured."""

import numpy as np
import scipy.sparse

from textjury.text.corpus import Corpus
from textjury.text.duplicates import duplicate_groups

_ENOUGH_ROWS = 8_000
_MOST_SCORES = 20_000_000  # held-out rows x classes, for each member
_TOKENS_FOR_REFITS = 1_000_000  # past this, one split has to do


def assign_folds(corpus: Corpus, truth: scipy.sparse.csr_array, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Classes are spread evenly, duplicates stay together, and row order does not matter.

    A row that is its class's only example gets -1: holding it out would leave nothing to learn the class from.
    """
    groups = duplicate_groups(corpus)
    first_rows = np.unique(groups, return_index=True)[1]
    # A row with several labels goes by its rarest. One with none gets the stratum 0.
    rarity = np.argsort(np.argsort(-truth.sum(axis=0), kind="stable")) + 1
    strata = (truth[first_rows] * rarity).max(axis=1).toarray().ravel()
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    assigned = np.empty(len(order), np.int64)
    assigned[order] = np.arange(len(order)) % folds
    assigned[np.bincount(strata)[strata] == 1] = -1
    return assigned[groups]


def held_out_sets(
    corpus: Corpus, truth: scipy.sparse.csr_array, *, slow: bool, fits: int | None, seed: int
) -> list[np.ndarray]:
    """Disjoint sets of rows, each to be scored by members that were fitted without it.

    Small data gets five folds, and large data one. `fits` overrides that number.
    """
    rows, classes = truth.shape
    most_rows = min(_ENOUGH_ROWS, _MOST_SCORES // classes)
    folds = max(10 if slow and rows > 5_000 else 5, round(rows / most_rows), fits or 0)
    if fits is None:
        affordable = 1_000 // rows if slow else _TOKENS_FOR_REFITS // max(len(corpus.tokens), 1)
        fits = max(1, min(folds, affordable, round(most_rows * folds / rows)))
    assigned = assign_folds(corpus, truth, folds, seed)
    sets = [np.flatnonzero(assigned == fold) for fold in range(fits)]
    return [held_out for held_out in sets if 0 < len(held_out) < rows]
