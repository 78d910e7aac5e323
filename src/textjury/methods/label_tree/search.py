"""Beam search: from the root down, only the children of a level's likeliest nodes are scored.

P(label) = the product, along the label's path, of sigmoid(SHARPNESS * (w . x + bias))
"""

from typing import NamedTuple

import numpy as np

from textjury.methods.label_tree.rows import keep_largest
from textjury.runtime.jit import helper, kernel
from textjury.runtime.simd import prefetch
from textjury.text.bags import Bags

WEIGHT_BITS = 8
STEP = 1 / 24  # what one unit of a stored weight is worth
SHARPNESS = 4.0  # from an SVM's margin to log-odds
_AHEAD = 4  # features between asking for memory and using it
_TINY = 1e-30


class Tree(NamedTuple):
    """Feature `f` has `entries[offsets[f]:offsets[f + 1]]`, in order: each is a node's number, then its weight."""

    first_child: np.ndarray  # int32 [inner nodes + 1], as in `Shape`
    leaves: np.ndarray  # int32
    bias: np.ndarray  # float32 [nodes]
    offsets: np.ndarray  # uint32 [features + 1]
    entries: np.ndarray  # uint32


@kernel
def search(tree: Tree, bags: Bags, beam: int, widest: int, labels: np.ndarray, scores: np.ndarray) -> None:
    """Write the likeliest labels and their log-odds, best first, to `labels` and `scores`: [texts, K].

    No node has more than `widest` children.
    """
    inner, room = len(tree.first_child) - 1, min(beam * widest, len(tree.bias))
    nodes, chances = np.empty(room, np.int32), np.empty(room, np.float32)
    # For each parent in the beam: its chance, its first child, and where its children start in `nodes`.
    above, firsts, starts = np.empty(beam, np.float32), np.empty(beam, np.int64), np.empty(beam + 1, np.int64)
    cursors = np.empty(beam, np.int64)
    for text in range(len(labels)):
        row = slice(bags.offsets[text], bags.offsets[text + 1])
        nodes[0], chances[0], count, starts[0] = 0, 1, 1, 0
        while nodes[0] < inner:
            for parent in range(count):
                above[parent], firsts[parent] = chances[parent], tree.first_child[nodes[parent]]
                starts[parent + 1] = starts[parent] + tree.first_child[nodes[parent] + 1] - firsts[parent]
            for parent in range(count):
                for at in range(starts[parent], starts[parent + 1]):
                    nodes[at] = firsts[parent] + at - starts[parent]
                    chances[at] = tree.bias[np.uint32(nodes[at])]
            _add_margins(tree, bags.features[row], bags.values[row], firsts[:count], starts, cursors, chances)
            for parent in range(count):
                for at in range(np.uint64(starts[parent]), np.uint64(starts[parent + 1])):
                    chances[at] = above[parent] * _sigmoid(np.float32(SHARPNESS) * chances[at])
            size = starts[count]
            count = keep_largest(nodes[:size], chances[:size], beam if nodes[0] < inner else labels.shape[1])
        for at in range(count):
            log_odds = np.log(max(chances[at], _TINY) / max(1 - chances[at], 1e-7))
            _insert(tree.leaves[nodes[at] - inner], np.float32(log_odds), at, labels[text], scores[text])
        for at in range(count, labels.shape[1]):
            labels[text, at], scores[text, at] = -1, np.log(_TINY)


@helper
def _sigmoid(value: np.float32) -> np.float32:
    """With `exp(x) ≈ (1 + x / 256) ** 256`, which vectorizes, and is the same on every processor."""
    power = np.float32(1) + min(abs(value), np.float32(64)) / np.float32(256)
    for _ in range(8):
        power *= power
    return (power if value > 0 else np.float32(1)) / (np.float32(1) + power)


@helper
def _add_margins(
    tree: Tree,
    features: np.ndarray,
    values: np.ndarray,
    firsts: np.ndarray,
    starts: np.ndarray,
    cursors: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`sums[starts[p] + c] += w[firsts[p] + c] . x`, for each child `c` of each parent `p`."""
    offsets, entries = tree.offsets, tree.entries
    for k in range(len(features)):
        prefetch(offsets, features[min(k + 2 * _AHEAD, len(features) - 1)])
        prefetch(entries, offsets[features[min(k + _AHEAD, len(features) - 1)]])
        start, stop = np.int64(offsets[features[k]]), np.int64(offsets[features[k] + 1])
        # The parents' binary searches keep in step, so that none waits for another's memory.
        for parent in range(len(firsts)):
            cursors[parent] = start
        left, value = stop - start + 1, values[k] * np.float32(STEP)
        while left > 1:
            half = left >> 1
            for parent in range(len(firsts)):
                node = entries[np.uint64(cursors[parent] + half - 1)] >> WEIGHT_BITS
                cursors[parent] += half * (node < firsts[parent])
            left -= half
        for parent in range(len(firsts)):
            first, base, children = firsts[parent], starts[parent], starts[parent + 1] - starts[parent]
            for at in range(np.uint64(cursors[parent]), np.uint64(stop)):
                child = np.uint64((entries[at] >> WEIGHT_BITS) - first)
                if child >= np.uint64(children):
                    break
                sums[np.uint64(base) + child] += value * np.float32(np.int8(entries[at]))


@helper
def _insert(label: int, score: np.float32, place: int, labels: np.ndarray, scores: np.ndarray) -> None:
    """Into the first `place` of them, which are in order."""
    while place and scores[place - 1] < score:
        labels[place], scores[place] = labels[place - 1], scores[place - 1]
        place -= 1
    labels[place], scores[place] = label, score
