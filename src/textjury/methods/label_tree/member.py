"""Scoring texts with a stored tree: the arrays of a `Tree`, and the `keys` and `idf` of its features."""

import numpy as np

from textjury.methods.base import SHORTLIST, Member
from textjury.methods.label_tree.features import Features, Recipe
from textjury.methods.label_tree.search import SHARPNESS, STEP, WEIGHT_BITS, Tree, search
from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import ModelFileError
from textjury.text.corpus import Corpus
from textjury.text.ragged import ranges

_FAVOUR = 0.1  # pruning ranks a weight by its size, times this power of how many texts have its feature
_LARGEST = 1e4  # of a bias or an idf, so that no sum overflows


class TreeMember(Member):
    def __init__(self, recipe: Recipe, beam: int, shortlist: int, arrays: Arrays, outputs: int) -> None:
        keys = checked(arrays, "keys", np.uint32, None)
        idf = checked(arrays, "idf", np.float32, len(keys))
        if not ((idf > 1e-12) & (idf < _LARGEST)).all():
            raise ModelFileError("the array 'idf' is out of range")
        self._tree, self._levels = _checked_tree(arrays, len(keys), outputs)
        self._features = Features(recipe, keys, idf)
        self._beam, self._widest = beam, int(np.diff(self._tree.first_child).max())
        self._shortlist = min(shortlist, outputs)

    def scores(self, corpus: Corpus) -> np.ndarray:
        found = np.empty((len(corpus), self._shortlist), SHORTLIST)
        labels, scores = np.empty(found.shape, np.int32), np.empty(found.shape, np.float32)
        search(self._tree, self._features.bags(corpus), self._beam, self._widest, labels, scores)
        found["output"], found["score"] = labels, scores
        return found

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        """Each token's part in the nodes' margins, times how much each margin moves the scores."""
        tree, (_, features, values) = self._tree, self._features.bags(corpus)
        starts = tree.offsets[features].astype(np.int64)
        counts = tree.offsets[features + 1] - starts
        entries = tree.entries[ranges(starts, counts)]
        nodes, terms = entries >> WEIGHT_BITS, entries.astype(np.int8) * np.repeat(values, counts) * (SHARPNESS * STEP)
        logits = np.bincount(nodes, terms, len(tree.bias)) + SHARPNESS * tree.bias
        terms = terms * self._slopes(logits.clip(-100, 100), direction)[nodes]

        # Keys that are no feature have the number -1, which becomes a spare place at the front.
        keys, strengths, token_starts = self._features.recipe.occurrences(corpus)
        numbers = self._features.table.find(keys) + 1
        parts = np.bincount(np.repeat(features, counts) + 1, terms, numbers.max(initial=0) + 1)
        shares = parts[numbers] * strengths / np.bincount(numbers, strengths)[numbers]
        pairs = token_starts[1:-1] + 1  # a pair's part is shared by its words
        shares[pairs] /= 2
        shares[token_starts[:-2]] += shares[pairs]
        return np.add.reduceat(shares, token_starts[:-1])

    def _slopes(self, logits: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """The gradient of `scores @ direction` by the nodes' logits: (1 - p[node]) / (1 - P[label]) on each path."""
        tree, log_chances = self._tree, -np.logaddexp(0, -logits)
        paths = np.zeros(1)  # log P of each node of a level
        for start, stop in self._levels:
            children = tree.first_child[start : stop + 1]
            paths = np.repeat(paths, np.diff(children)) + log_chances[children[0] : children[-1]]
        by_level = [direction[tree.leaves] / -np.expm1(paths)]  # for each node, the sum over the labels below it
        for start, stop in reversed(self._levels):
            by_level.insert(0, np.add.reduceat(by_level[0], tree.first_child[start:stop] - stop))
        return np.concatenate(by_level) * -np.expm1(log_chances)


def _checked_tree(arrays: Arrays, features: int, outputs: int) -> tuple[Tree, list[tuple[int, int]]]:
    """The tree, and the start and stop of each level of inner nodes."""
    first_child, leaves = (checked(arrays, name, np.int32, None) for name in ("first_child", "leaves"))
    inner, nodes = len(first_child) - 1, len(first_child) - 1 + len(leaves)
    bias, entries = checked(arrays, "bias", np.float32, nodes), checked(arrays, "entries", np.uint32, None)
    offsets = checked(arrays, "offsets", np.uint32, features + 1)
    if not (
        inner > 0
        and first_child[0] == 1
        and (first_child[1:] > first_child[:-1]).all()
        and first_child[-1] == nodes
        and 0 <= leaves.min(initial=0) <= leaves.max(initial=0) < outputs
        and (offsets[1:] >= offsets[:-1]).all()
        and offsets[-1] == len(entries)
        and entries.max(initial=0) >> WEIGHT_BITS < nodes
        and np.abs(bias).max() < _LARGEST
    ):
        raise ModelFileError("the label tree is damaged")
    levels = [(0, 1)]
    while (stop := levels[-1][1]) < inner and len(levels) < 32:
        levels.append((stop, int(first_child[stop])))
    if stop != inner:
        raise ModelFileError("the label tree's leaves are not all at one depth")
    return Tree(first_child, leaves, bias, offsets, entries), levels


def prune(arrays: Arrays, share: float) -> Arrays:
    """Keep the largest weights, favouring those of common features, and only the features that still have one."""
    counts = np.diff(arrays["offsets"])
    worth = np.abs(arrays["entries"].astype(np.int8)) * np.repeat(np.exp(-_FAVOUR * arrays["idf"]), counts)
    coarse = worth.view(np.uint32) >> 16  # in the same order, and quick to count
    best = np.maximum.reduceat(coarse, arrays["offsets"][:-1]) if len(counts) else coarse
    # A weight takes four bytes, and a feature twelve more.
    sizes = np.bincount(coarse, minlength=2**16) + 3 * np.bincount(best, minlength=2**16)
    spare = np.cumsum(sizes) - (1 - share) * sizes.sum()  # if all that is worth more than each level is kept
    level = np.searchsorted(spare, 0)
    kept, tied = coarse > level, np.flatnonzero(coarse == level)
    kept[tied[: int(len(tied) * spare[level] / max(sizes[level], 1))]] = True
    offsets = np.concatenate([[0], np.cumsum(kept)])[arrays["offsets"]]
    return without_idle_features(arrays | {"offsets": offsets, "entries": arrays["entries"][kept]})


def without_idle_features(arrays: Arrays) -> Arrays:
    used = np.flatnonzero(np.diff(arrays["offsets"]))
    offsets = np.append(arrays["offsets"][used], len(arrays["entries"])).astype(np.uint32)
    return arrays | {"keys": arrays["keys"][used], "idf": arrays["idf"][used], "offsets": offsets}
