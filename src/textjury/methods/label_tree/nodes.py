"""Training the tree: a node's SVMs tell its children apart, on just the rows that have a label below it."""

import threading
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse

from textjury.methods.label_tree.clustering import Shape
from textjury.methods.label_tree.rows import narrowed
from textjury.methods.label_tree.search import STEP, WEIGHT_BITS
from textjury.methods.linear.solver import SPARE, descend, lanes_for
from textjury.runtime.arrays import Arrays
from textjury.runtime.jit import kernel
from textjury.runtime.simd import aligned_zeros
from textjury.runtime.threads import map_in_threads, slices_of_work
from textjury.text.bags import Bags, Tallies, tally

_INTERCEPT = 0.1  # the square of the constant feature. With less, texts that lack common words get too many labels.
_TOLERANCE = 0.05
_MOST_PASSES = 30
_TABLE_CELLS = 2**23  # features by the children that are trained together
_NO_RATIOS = np.empty((0, 0), np.float32)


class Problem(NamedTuple):
    bags: Bags  # [rows, width]
    width: int
    rows: np.ndarray  # those to train on
    softness: np.ndarray  # float32 [rows]: 1 / (2 C weight)
    least_weight: float
    seed: int


class _Solved(NamedTuple):
    features: np.ndarray
    entries: np.ndarray
    bias: np.ndarray


def train_nodes(
    problem: Problem,
    shape: Shape,
    rows_of_labels: scipy.sparse.csr_array,
    threads: int,
    report: Callable[[float], None],
) -> Arrays:
    """The arrays of a `Tree`."""
    rows_of, first_child = _rows_of_nodes(shape, rows_of_labels), shape.first_child.tolist()
    sizes = np.diff(rows_of.indptr) * (len(problem.bags.features) / len(problem.softness)) + 1
    jobs = []
    for node, (first, stop) in enumerate(pairwise(first_child)):
        together = SPARE * max(int(_TABLE_CELLS / SPARE / sizes[node]), 1)
        jobs += [(node, range(start, min(start + together, stop))) for start in range(first, stop, together)]
    costs = np.array([sizes[node] * len(children) for node, children in jobs])
    done, lock, tallies = np.cumsum(costs) / costs.sum(), threading.Lock(), Tallies()
    every_feature = np.arange(problem.width, dtype=np.int32)

    furthest = 0.0

    def check(number: int) -> None:
        nonlocal furthest
        with lock:  # progress that went back would count as a new fit
            furthest = max(furthest, done[number])
            report(furthest)

    def solve(number: int) -> _Solved:
        node, children = jobs[number]
        if node == 0:  # the root also learns from rows without a label, and needs no copy of them
            rows, own, bags, features = np.arange(len(problem.softness)), problem.rows, problem.bags, every_feature
        else:
            rows = rows_of.indices[rows_of.indptr[node] : rows_of.indptr[node + 1]].astype(np.int64)
            own, (bags, features) = np.arange(len(rows)), narrowed(problem.bags, rows, problem.width, tallies)
        local = problem._replace(bags=bags, width=len(features), rows=own, softness=problem.softness[rows])
        table, bias = _solve(local, _signs(rows_of, rows, children), children.start, lambda: check(number))
        kept = np.flatnonzero(np.abs(table) >= problem.least_weight)
        places, columns = np.divmod(kept, table.shape[1])
        steps = np.rint(table.ravel()[kept] / STEP).clip(-127, 127).astype(np.int8).view(np.uint8)
        entries = (children.start + columns).astype(np.uint32) << WEIGHT_BITS | steps
        return _Solved(features[places], entries, bias[: len(children)])

    solved = map_in_threads(solve, range(len(jobs)), threads)
    bias = np.concatenate([np.zeros(1, np.float32), *(part.bias for part in solved)])
    counts = np.zeros(problem.width, np.int32)
    for part in solved:
        tally(part.features, counts)
    offsets = np.concatenate([[0], np.cumsum(counts)])
    entries, ends = np.empty(offsets[-1], np.uint32), offsets.copy()
    for part in solved:
        _file(part.features, part.entries, ends, entries)
    return {**shape._asdict(), "bias": bias, "offsets": offsets, "entries": entries}


def _rows_of_nodes(shape: Shape, rows_of_labels: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """bool [nodes, rows]"""
    levels, stop = [rows_of_labels.astype(bool)[shape.leaves]], len(shape.first_child) - 1
    while stop:
        start = int(np.searchsorted(shape.first_child, stop))
        bounds = shape.first_child[start : stop + 1] - stop
        children = scipy.sparse.csr_array((np.ones(bounds[-1], bool), np.arange(bounds[-1]), bounds))
        levels.insert(0, children @ levels[0])
        stop = start
    return scipy.sparse.vstack(levels, format="csr").sorted_indices()


def _signs(rows_of: scipy.sparse.csr_array, rows: np.ndarray, children: range) -> np.ndarray:
    """[rows, children padded to whole vectors]: +1 where a row has a label below the child, and else -1."""
    signs = np.zeros((len(rows), -(-len(children) // SPARE) * SPARE), np.float32)
    signs[:, : len(children)] = -1
    bounds = rows_of.indptr[children.start : children.stop + 1]
    positive_rows = np.searchsorted(rows, rows_of.indices[bounds[0] : bounds[-1]])
    signs[positive_rows, np.repeat(np.arange(len(children)), np.diff(bounds))] = 1
    return signs


def _solve(problem: Problem, signs: np.ndarray, job: int, check: Callable[[], None]) -> tuple[np.ndarray, np.ndarray]:
    """The table of features by children, and the bias."""
    bags, columns = problem.bags, signs.shape[1]
    table = aligned_zeros(problem.width * columns, np.float32).reshape(-1, columns)
    alphas, bias, sizes = np.zeros_like(signs), np.zeros(columns, np.float32), np.diff(bags.offsets)
    random, objective = np.random.default_rng([problem.seed, job]), 0.0
    for _ in range(_MOST_PASSES):
        order, gain = random.permutation(problem.rows), 0.0
        for part in slices_of_work(sizes[order], 1e8 / columns):
            check()
            arguments = *bags, order[part], signs, problem.softness, _NO_RATIOS, _INTERCEPT, lanes_for(SPARE)
            gain += descend(*arguments, alphas, table, bias)
        objective += gain
        if gain <= _TOLERANCE * objective:
            break
    return table, bias


@kernel
def _file(features: np.ndarray, new: np.ndarray, ends: np.ndarray, entries: np.ndarray) -> None:
    """Append each new entry to its feature's."""
    for at in range(len(features)):
        entries[ends[features[at]]] = new[at]
        ends[features[at]] += 1
