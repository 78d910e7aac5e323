"""The fused kernels against the formula, computed on dense one-hot vectors with PyTorch's autograd."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse
import torch

from textjury.methods.base import Task
from textjury.methods.region_cnn.layout import Branch
from textjury.methods.region_cnn.learner import RegionLearner
from textjury.methods.region_cnn.methods import ParallelCNN
from textjury.methods.region_cnn.network import GAIN
from textjury.methods.region_cnn.weights import STEP, Weights
from textjury.methods.targets import Targets
from textjury.text.encoding import learn_corpus
from textjury.text.regions import region_vectors

TEXTS = ["a b c a a d e b f g a c h i j b b", "c", "", "e d k l"]
WORDS = 9  # the rarest are unknown

NETWORKS = [
    *([Branch(kind, 3, filters=70, pooling=pooling)] for kind in ("seq", "bow") for pooling in ("max", "average")),
    *([Branch(kind, 4, 2, 1, 5, pooling, 3)] for kind in ("seq", "bow") for pooling in ("max", "average")),
    *([Branch(kind, 2, 3, 0, 5, pooling, 2)] for kind in ("seq", "bow") for pooling in ("max", "average")),
    [Branch("seq", 1, filters=3), Branch("bow", 20, filters=8, pooling="average", units=10), Branch("seq", 2, units=2)],
]


def dense_scores(corpus, row, branches, tables, bias, top, top_bias, normalize):
    pooled_layers, first = [], 0
    for branch, table in zip(branches, tables, strict=True):
        padding = branch.region - 1 if branch.padding is None else branch.padding
        vectors, offsets = region_vectors(corpus, branch.kind, branch.region, branch.stride, padding)
        x = torch.tensor(vectors[offsets[row] : offsets[row + 1]].toarray(), dtype=torch.float64)
        x = x.reshape(len(x), table.shape[1], -1)[:, :, :WORDS]
        h = torch.relu(torch.einsum("row,wof->rf", x, table[1:]) + bias[first : first + branch.width])
        first += branch.width
        units = [h[a:b] for a, b in pairwise(np.arange(branch.units + 1) * len(h) // branch.units)]
        reduce = (lambda u: u.max(dim=0).values) if branch.pooling == "max" else (lambda u: u.mean(dim=0))
        z = torch.cat([reduce(unit) if len(unit) else torch.zeros(branch.width) for unit in units])
        pooled_layers.append(z * GAIN / torch.sqrt(1 + z @ z) if normalize else z)
    return top @ torch.cat(pooled_layers) + top_bias


def prepared(branches, softmax=True, **options):
    corpus = learn_corpus(TEXTS)
    positives = np.eye(4, 3, dtype=np.int8) if softmax else np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 1]])
    positives[3, 0] = 1
    task = Task(corpus, Targets(scipy.sparse.csr_array(positives), softmax, np.ones(4, np.float32)))
    plain = {"dropout": 0, "word_dropout": 0, "rare_word_boost": 0, "top_rate": 1, "bias_rate": 1, "max_words": WORDS}
    learner = RegionLearner(ParallelCNN(branches, **plain, **options).adapt(task), task)
    learner.weights = Weights.start(learner.layout, task, np.arange(4), 0.3, 0, np.random.default_rng(0))
    learner.weights.bias += np.random.default_rng(1).normal(0, 0.1, learner.layout.filters).astype(np.float32)
    return learner, task


def parameters(learner):
    weights = learner.weights
    arrays = [*learner.layout.tables(weights.table * STEP), weights.bias, weights.top, weights.top_bias]
    return [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]


@pytest.mark.parametrize("branches", NETWORKS, ids=str)
def test_scores_match_the_dense_computation(branches):
    learner, task = prepared(branches)
    arrays = learner.arrays()
    scales = np.split(arrays["scales"], np.cumsum([branch.width for branch in branches]))
    tables = [table * scale for table, scale in zip(learner.layout.tables(arrays["table"]), scales, strict=False)]
    stored = [
        torch.tensor(a, dtype=torch.float64) for a in (*tables, arrays["bias"], arrays["top"], arrays["top_bias"])
    ]
    expected = [dense_scores(task.corpus, row, branches, stored[:-3], *stored[-3:], True) for row in range(4)]
    scores = learner.spec.member(arrays, task.corpus.vocabulary, 3).scores(task.corpus)
    np.testing.assert_allclose(scores, torch.stack(expected), atol=1e-5)
    for exact, rounded in zip(parameters(learner), stored, strict=True):
        np.testing.assert_allclose(exact.detach(), rounded, atol=0.01)


LOSSES = {
    "softmax": lambda scores, y: torch.nn.functional.cross_entropy(scores, y),
    "sigmoid": lambda scores, y: torch.nn.functional.binary_cross_entropy_with_logits(scores, y, reduction="sum"),
    "square": lambda scores, y: ((scores - (2 * y - 1)) ** 2).sum() / 4,
}


@pytest.mark.parametrize(
    ("branches", "loss", "normalize"),
    [
        *((branches, "softmax", True) for branches in NETWORKS),
        (NETWORKS[0], "sigmoid", False),
        (NETWORKS[3], "square", True),
    ],
    ids=str,
)
@pytest.mark.parametrize("row", [0, 1, 3])
def test_a_step_follows_the_dense_gradient(branches, loss, normalize, row):
    learner, task = prepared(branches, loss != "sigmoid", normalize=normalize, loss=loss if loss == "square" else "log")
    before = parameters(learner)
    scores = dense_scores(task.corpus, row, branches, before[:-3], *before[-3:], normalize)
    LOSSES[loss](scores, torch.tensor(task.targets.dense([row])[0], dtype=torch.float64)).backward()
    learner.descend([np.array([row])], learning_rate=2)
    assert max(table.grad.abs().max() for table in before[:-3]) > 5 * STEP
    for old, new in zip(before, parameters(learner), strict=True):
        # Each place of a word rounds to a whole step on its own.
        np.testing.assert_allclose(new.detach(), (old - 2 * old.grad).detach(), atol=4 * STEP, rtol=1e-4)
