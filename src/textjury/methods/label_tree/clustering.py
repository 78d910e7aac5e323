"""The shape of the tree: labels whose texts are alike share a branch (Khandagale et al. 2020, "Bonsai")."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse

from textjury.methods.label_tree.rows import narrowed, strongest
from textjury.methods.linear.solver import SPARE, lanes_for, project
from textjury.runtime.jit import kernel
from textjury.runtime.threads import map_in_threads, slices_of_work
from textjury.text.bags import Bags, Tallies

_PROFILE_FEATURES = 100  # for each label
_SHARED_FEATURES = 200_000  # for all of them, as the clusters' centres are dense
_ROUNDS = 6
_SLACK = 1.5  # a cluster's room, against an equal share


class Shape(NamedTuple):
    """Nodes are numbered level by level: first the root, and last the leaves."""

    first_child: np.ndarray  # int32 [inner nodes + 1]
    leaves: np.ndarray  # int32 [labels]: each leaf's label


def label_profiles(
    bags: Bags, width: int, rows_of_labels: scipy.sparse.csr_array, threads: int, check: Callable[[], None]
) -> Bags:
    """For each label, the strongest features of its rows' weighted sum, among those that other labels have too."""

    def add_up(labels: slice) -> Bags:
        check()
        part = rows_of_labels[labels]
        rows = Bags(part.indptr.astype(np.int64), part.indices.astype(np.int32), part.data.astype(np.float32))
        return Bags(*map(np.copy, strongest(rows.expanded(bags, width), _PROFILE_FEATURES)))

    parts = map_in_threads(add_up, slices_of_work(np.diff(rows_of_labels.indptr) + 1, 10_000), threads)
    profiles = Bags.stacked(parts, sum(len(part.features) for part in parts))
    counts, numbers = np.bincount(profiles.features, minlength=width), np.full(width, -1, np.int32)
    shared = np.argsort(-counts, kind="stable")[: min(_SHARED_FEATURES, np.count_nonzero(counts > 1))]
    numbers[shared] = shared
    return strongest(profiles.renumbered(numbers), _PROFILE_FEATURES)


def grow(profiles: Bags, width: int, branches: int, seed: int, threads: int, check: Callable[[], None]) -> Shape:
    """The shallowest tree whose nodes have about `branches` children or fewer, with every leaf at one depth."""
    labels, depth, tallies = len(profiles.offsets) - 1, 1, Tallies()
    while branches**depth < labels:
        depth += 1

    def split(levels_left: int, numbered: tuple[int, np.ndarray]) -> list[np.ndarray]:
        number, group = numbered
        random = np.random.default_rng([seed, levels_left, number])
        bags, originals = narrowed(profiles, group, width, tallies)
        clusters = _k_means(bags, len(originals), round(len(group) ** (1 / levels_left)), random, check)
        parts = np.split(group[np.argsort(clusters, kind="stable")], np.cumsum(np.bincount(clusters)))
        return [part for part in parts if len(part)]

    level, children = [np.arange(labels)], list[int]()
    for levels_left in range(depth, 1, -1):
        splits = map_in_threads(partial(split, levels_left), list(enumerate(level)), threads)
        children += map(len, splits)
        level = [part for parts in splits for part in parts]
    first_child = np.cumsum([1, *children, *map(len, level)], dtype=np.int32)
    return Shape(first_child, np.concatenate(level, dtype=np.int32))


def _k_means(bags: Bags, width: int, count: int, random: np.random.Generator, check: Callable[[], None]) -> np.ndarray:
    """Each row's cluster, by cosine. No cluster outgrows its room, and the rows that care most choose first."""
    rows = np.arange(len(bags.offsets) - 1)
    clusters, room = random.permutation(rows) % count, int(np.ceil(_SLACK * len(rows) / count))
    centres, cosines = np.empty(width * count + SPARE, np.float32), np.empty(len(rows) * count + SPARE, np.float32)
    for _ in range(_ROUNDS):
        check()
        centres[:] = 0
        _add_up(bags, clusters, count, centres)
        table = centres[:-SPARE].reshape(width, count)
        lengths = np.sqrt(np.einsum("fc,fc->c", table, table)) + np.float32(1e-9)
        project(*bags, rows, centres, lanes_for(SPARE), count, cosines)
        likeness = cosines[:-SPARE].reshape(-1, count)
        likeness[rows, clusters] -= 1  # a row's likeness to itself would hold it where it is
        likeness /= lengths
        _assign(likeness, np.argsort(-likeness.max(axis=1), kind="stable"), np.full(count, room), clusters)
    return clusters


@kernel
def _add_up(bags: Bags, clusters: np.ndarray, count: int, centres: np.ndarray) -> None:
    for row in range(len(clusters)):
        for at in range(bags.offsets[row], bags.offsets[row + 1]):
            centres[bags.features[at] * count + clusters[row]] += bags.values[at]


@kernel
def _assign(likeness: np.ndarray, order: np.ndarray, room: np.ndarray, clusters: np.ndarray) -> None:
    for row in order:
        best = -1
        for cluster in range(len(room)):
            if room[cluster] and (best < 0 or likeness[row, cluster] > likeness[row, best]):
                best = cluster
        clusters[row] = best
        room[best] -= 1
