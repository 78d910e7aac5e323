"""Nearest neighbours. The model holds the training texts' vectors and labels."""

import numpy as np
import scipy.sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from textjury.models.base import Member
from textjury.models.baselines.counts import Counter, CountLearner
from textjury.models.baselines.methods import KNN
from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import ModelFileError
from textjury.text.corpus import Corpus

_UNSEEN_VOTES = 0.01  # added to each side, so that the odds are finite


class NeighborLearner(CountLearner):
    def learn(self, rows: np.ndarray) -> Arrays:
        counts, targets = self.counts[rows], self.task.targets
        texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = (1 + np.log((1 + len(rows)) / (1 + texts_with))).astype(np.float32)
        vectors = nest("vectors", _pack(normalize((counts * idf).tocsr())))
        return {"idf": idf, "weights": targets.weights[rows]} | vectors | nest("labels", _pack(targets.positives[rows]))


class NeighborMember(Member):
    def __init__(self, spec: KNN, arrays: Arrays, outputs: int) -> None:
        self._count = Counter(spec, arrays)
        self._idf = checked(arrays, "idf", np.float32, self._count.features)
        self._weights = np.abs(checked(arrays, "weights", np.float32, None))
        self._labels = _unpack(unnest("labels", arrays), len(self._weights), outputs)
        vectors = _unpack(unnest("vectors", arrays), len(self._weights), self._count.features)
        self._index = NearestNeighbors(n_neighbors=min(spec.neighbors, len(self._weights)), metric="cosine").fit(
            vectors
        )

    def scores(self, corpus: Corpus) -> np.ndarray:
        distances, nearest = self._index.kneighbors((self._count(corpus) * self._idf).tocsr())
        say = (1 - distances).clip(0) ** 2 * self._weights[nearest]
        starts = np.arange(0, nearest.size + 1, nearest.shape[1])
        ballots = scipy.sparse.csr_array((say.ravel(), nearest.ravel(), starts), (len(corpus), len(self._weights)))
        votes = (ballots @ self._labels).toarray().clip(0)
        against = (say.sum(axis=1, keepdims=True) - votes).clip(0)
        return np.log((votes + _UNSEEN_VOTES) / (against + _UNSEEN_VOTES)).astype(np.float32)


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
