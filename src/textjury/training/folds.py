"""Choosing the rows on which the vote is learned and the model is measured."""

from dataclasses import dataclass, replace

import numpy as np

from textjury.text.duplicates import duplicate_groups
from textjury.training.dataset import Dataset, Role

_ENOUGH_ROWS = 8_000
_MOST_SCORES = 20_000_000  # held-out rows x classes, for each member
_TOKENS_FOR_REFITS = 1_000_000  # past this, one split has to do


def row_groups(dataset: Dataset) -> np.ndarray:
    """A number for each row, from 0 up. Rows that share one stay on one side of any split."""
    assert dataset.corpus is not None
    return duplicate_groups(dataset.corpus)


def assign_folds(dataset: Dataset, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, or -1 if it is not to be held out. Classes are spread evenly, and row order does not matter."""
    truth = dataset.known_truth
    first_rows = np.unique(groups, return_index=True)[1]
    # A row with several labels goes by its rarest. One with none gets the stratum 0.
    rarity = np.argsort(np.argsort(-truth.sum(axis=0), kind="stable")) + 1
    strata = (truth[first_rows] * rarity).max(axis=1).toarray().ravel()
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    assigned = np.empty(len(order), np.int64)
    assigned[order] = np.arange(len(order)) % folds
    assigned[np.bincount(strata)[strata] == 1] = -1
    return np.where(dataset.roles == Role.CROSS_VALIDATED, assigned[groups], -1)


@dataclass(frozen=True)
class Folds:
    rows: list[np.ndarray]  # disjoint sets, each to be scored by members that were fitted without it
    held_out: Dataset  # those rows, in that order
    measure: bool  # whether their score estimates that of the final model
    note: str  # which rows they are or, if they give no measure, why not


def choose_folds(dataset: Dataset, slow: bool, fits: int | None, seed: int, short_lists: bool) -> Folds:
    """Small data gets five folds, and large data one. `fits` overrides that number."""
    corpus, truth = dataset.corpus, dataset.known_truth
    rows, classes = truth.shape
    most_rows = _ENOUGH_ROWS if short_lists else min(_ENOUGH_ROWS, _MOST_SCORES // classes)
    folds = max(10 if slow and rows > 5_000 else 5, round(rows / most_rows), fits or 0)
    if fits is None:
        affordable = 1_000 // rows if slow else _TOKENS_FOR_REFITS // max(len(corpus.tokens), 1)
        fits = max(1, min(folds, affordable, round(most_rows * folds / rows)))
    assigned = assign_folds(dataset, row_groups(dataset), folds, seed)
    sets = [held_out for fold in range(fits) if 0 < len(held_out := np.flatnonzero(assigned == fold)) < rows]
    held_out = replace(dataset, corpus=None).take(np.concatenate([np.arange(0), *sets]))
    return Folds(sets, held_out, bool(sets), "held-out rows" if sets else "there are too few rows to hold any out")
