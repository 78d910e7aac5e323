"""Nearest neighbours. The model holds the training texts' vectors and labels."""

import numpy as np
import scipy.sparse

from textjury.methods.base import Member
from textjury.methods.baselines.counts import Baseline, Counter, CountLearner
from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import ModelFileError
from textjury.runtime.jit import kernel
from textjury.text.corpus import Corpus

_UNSEEN_VOTES = 0.01  # added to each side, so that the odds are finite
_PAIRS_AT_ONCE = 2**25  # of a text and a training text, so that Ctrl-C is felt between calls


class NeighborLearner(CountLearner):
    def learn(self, rows: np.ndarray) -> Arrays:
        counts, targets = self.counts[rows], self.task.targets
        texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = (1 + np.log((1 + len(rows)) / (1 + texts_with))).astype(np.float32)
        vectors = nest("vectors", _pack(_unit_vectors(counts, idf)))
        return {"idf": idf, "weights": targets.weights[rows]} | vectors | nest("labels", _pack(targets.positives[rows]))


class NeighborMember(Member):
    def __init__(self, spec: Baseline, neighbors: int, arrays: Arrays, outputs: int) -> None:
        self._count = Counter(spec, arrays)
        self._idf = checked(arrays, "idf", np.float32, self._count.features)
        self._weights = np.abs(checked(arrays, "weights", np.float32, None))
        self._labels = _unpack(unnest("labels", arrays), len(self._weights), outputs)
        vectors = _unpack(unnest("vectors", arrays), len(self._weights), self._count.features)
        by_feature = vectors.tocsc()
        self._postings = by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.uint32), by_feature.data
        self._neighbors = min(neighbors, len(self._weights))
        if not self._neighbors:
            raise ModelFileError("a knn member has no training texts")

    def scores(self, corpus: Corpus) -> np.ndarray:
        vectors, known = _unit_vectors(self._count(corpus), self._idf), len(self._weights)
        nearest = np.zeros((len(corpus), self._neighbors), np.int64)
        cosines, step = np.zeros(nearest.shape, np.float32), 1 + _PAIRS_AT_ONCE // known
        for start in range(0, len(corpus), step):
            texts = vectors.indptr[start : start + step + 1], vectors.indices, vectors.data
            _find_nearest(texts, self._postings, known, nearest[start:], cosines[start:])
        say = cosines**2 * self._weights[nearest]
        starts = np.arange(0, nearest.size + 1, nearest.shape[1])
        shares = scipy.sparse.csr_array((say.ravel(), nearest.ravel(), starts), (len(corpus), len(self._weights)))
        votes = (shares @ self._labels).toarray().clip(0)
        against = (say.sum(axis=1, keepdims=True) - votes).clip(0)
        return np.log((votes + _UNSEEN_VOTES) / (against + _UNSEEN_VOTES)).astype(np.float32)


def _unit_vectors(counts: scipy.sparse.csr_array, idf: np.ndarray) -> scipy.sparse.csr_array:
    texts = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values = counts.data * idf[counts.indices]
    values /= np.sqrt(np.bincount(texts, values**2))[texts]
    return scipy.sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


@kernel
def _find_nearest(
    texts: tuple[np.ndarray, np.ndarray, np.ndarray],
    postings: tuple[np.ndarray, np.ndarray, np.ndarray],
    known: int,
    nearest: np.ndarray,
    cosines: np.ndarray,
) -> None:
    """Fill each text's row of `nearest` and `cosines`, which start as zeros, nearest first. The earlier wins a tie.

    `texts` are sparse rows of features, and `postings` sparse rows of the `known` training texts that have a feature.
    """
    (offsets, features, values), (starts, holders, amounts) = texts, postings
    sums, last = np.zeros(known, np.float32), nearest.shape[1] - 1
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            value = values[at]
            for posting in range(np.uint64(starts[features[at]]), np.uint64(starts[features[at] + 1])):
                sums[holders[posting]] += value * amounts[posting]
        farthest = np.float32(0)
        for other in range(known):
            cosine, sums[other] = sums[other], 0
            if cosine > farthest:
                place = last
                while place and cosines[text, place - 1] < cosine:
                    cosines[text, place], nearest[text, place] = cosines[text, place - 1], nearest[text, place - 1]
                    place -= 1
                cosines[text, place], nearest[text, place] = cosine, other
                farthest = cosines[text, last]


def _pack(matrix: scipy.sparse.csr_array) -> Arrays:
    values, columns = matrix.data.astype(np.float32), matrix.indices.astype(np.int32)
    return {"values": values, "columns": columns, "offsets": matrix.indptr.astype(np.int64)}


def _unpack(arrays: Arrays, rows: int, columns: int) -> scipy.sparse.csr_array:
    values = checked(arrays, "values", np.float32, None)
    parts = (values, checked(arrays, "columns", np.int32, len(values)), checked(arrays, "offsets", np.int64, rows + 1))
    if (np.diff(parts[2]) < 0).any():  # SciPy's own check skips this for a matrix without entries
        raise ModelFileError("the offsets of a sparse matrix are out of order")
    matrix = scipy.sparse.csr_array(parts, (rows, columns), copy=True)
    matrix.check_format(full_check=True)
    return matrix
