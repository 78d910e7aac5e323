"""Choosing the rows on which the vote is learned and the model is measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from textjury.methods.base import Method
from textjury.text.duplicates import similar_groups
from textjury.training.dataset import Dataset, Role

_ENOUGH_ROWS = 8_000
_MOST_SCORES = 20_000_000  # held-out rows x classes, for each member
_TOKENS_FOR_REFITS = 1_000_000  # past this, one split has to do
_TINY = 200  # rows, below which a fifth fewer makes a clearly worse model
_FEWEST_FOR_THRESHOLDS = 10  # rows
_FEW_EACH = 4.5  # rows a class


@dataclass(frozen=True)
class Folds:
    rows: list[np.ndarray]  # disjoint sets, each to be scored by members that were fitted without it
    held_out: Dataset  # those rows, in that order
    measure: bool  # whether their score estimates that of the final model
    note: str  # what they are or, if they give no measure, why not


def choose_folds(dataset: Dataset, methods: Sequence[Method], fits: int | None, seed: int) -> Folds:
    """Small data is cross-validated, and large data has one split. `fits` overrides that number."""
    assert dataset.corpus is not None
    rows, slow = max(len(dataset.rows(Role.CROSS_VALIDATED)), 1), any(method.slow_to_fit for method in methods)
    sizes = np.bincount(dataset.truth[dataset.rows(Role.CROSS_VALIDATED)].indices, minlength=1)
    sizes, single = sizes[sizes > 0], not dataset.labels.multilabel
    # Someone chose so many rows of each class. A random sample has classes of all sizes.
    by_quota = bool(single and len(sizes) > 1 and sizes.min() > 1 and sizes.var() < sizes.mean() / 20)

    tiny = rows < _TINY and dataset.times is None and not slow
    most_rows = min(_ENOUGH_ROWS, _MOST_SCORES // (1 if methods[0].shortlists else len(dataset.labels.classes)))
    folds = max(10 if (tiny and fits is None) or (slow and rows > 5_000) else 5, round(rows / most_rows), fits or 0)
    if fits is None:
        # A short list is for many classes, which make each token cost more.
        tokens = len(dataset.corpus.tokens) * (1 + methods[0].shortlists * len(dataset.labels.classes) // 100)
        affordable = 1_000 // rows if slow else _TOKENS_FOR_REFITS // max(tokens, 1)
        fits = max(1, min(folds, affordable, round(most_rows * folds / rows)))
    # Even folds flatter a tiny sample: each held-out row is sure to find its class, at the share that chance gave it.
    groups = row_groups(dataset)
    assigned = assign_folds(dataset, groups, folds, seed, even=by_quota or not tiny)
    sets = [np.flatnonzero(assigned == fold) for fold in np.unique(assigned[assigned >= 0])]
    sets = [rows for rows in sets if len(rows) < len(dataset)][: fits if dataset.times is None else min(fits, 1)]
    if (sizes == 1).all() or (not single and rows < _FEWEST_FOR_THRESHOLDS):
        sets = []
    held = np.concatenate([np.arange(0), *sets])
    held_out = replace(dataset, corpus=None, groups=groups if dataset.times is None else dataset.groups).take(held)
    if not sets:
        return Folds(sets, held_out, False, "no row could be held out")
    if single and dataset.labels.outputs > 1:
        held_out = replace(
            held_out, truth=scipy.sparse.vstack([_as_seen_without(dataset, rows) for rows in sets], "csr")
        )
    if by_quota and sizes.mean() < _FEW_EACH:
        return Folds(sets, held_out, False, "each class has so few rows that a model without one of them is much worse")
    return Folds(sets, held_out, True, "held-out rows" if dataset.times is None else "held-out rows, the latest")


def row_groups(dataset: Dataset) -> np.ndarray:
    """A number for each row, from 0 up. Rows that share one stay on one side of any split.

    Groups or times say how new rows will differ. Without them, copies and threads are taken to belong together.
    """
    given = dataset.times if dataset.groups is None else dataset.groups
    assert dataset.corpus is not None
    return similar_groups(dataset.corpus) if given is None else np.unique(given, return_inverse=True)[1]


def assign_folds(dataset: Dataset, groups: np.ndarray, folds: int, seed: int, even: bool = True) -> np.ndarray:
    """Each row's fold, or -1 if it is not to be held out.

    With times, folds are periods, the latest first. Otherwise the rows' order does not matter, and `even` folds
    share out each class.
    """
    rows, assigned = np.flatnonzero(dataset.roles == Role.CROSS_VALIDATED), np.full(len(dataset), -1)
    _, first_rows, groups, sizes = np.unique(groups[rows], return_index=True, return_inverse=True, return_counts=True)
    of_group = np.empty(len(sizes), np.int64)
    if dataset.times is not None:
        order = np.argsort(-np.bincount(groups, dataset.times[rows]) / sizes, kind="stable")
        of_group[order] = (np.cumsum(sizes[order]) - sizes[order]) * folds // len(rows)
    elif len(rows):
        # A row with several labels goes by its rarest. One with none gets the stratum 0.
        truth = dataset.known_truth[rows]
        rarity = np.argsort(np.argsort(-truth.sum(axis=0), kind="stable")) + 1
        strata = (truth[first_rows] * rarity).max(axis=1).toarray().ravel() * even
        of_group[np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))] = np.arange(len(sizes)) % folds
    assigned[rows] = of_group[groups]
    return assigned


def _as_seen_without(dataset: Dataset, rows: np.ndarray) -> scipy.sparse.csr_array:
    """The rows' labels, where one that no other row has is no class. Such rows tell how often a new class will come."""
    truth, classes = dataset.known_truth[rows], len(dataset.labels.classes)
    lost = dataset.known_truth.sum(axis=0) - truth.sum(axis=0) < 1e-6
    return scipy.sparse.csr_array(
        (truth.data, truth.indices + classes * lost[truth.indices], truth.indptr), (len(rows), 2 * classes)
    )
