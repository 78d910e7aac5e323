"""The Triton kernels against the CPU's: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import torch

from textjury import BowCNN, Branch, InputError, ParallelCNN, SeqCNN
from textjury.methods.region_cnn.learner import RegionLearner
from textjury.methods.targets import Targets
from textjury.text.encoding import encode

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
os.environ["TRITON_INTERPRET"] = str(int(DEVICE == "cpu"))  # read on import
pytest.importorskip("triton")

from textjury.methods.region_cnn.gpu.learner import GPULearner  # noqa: E402

ROWS = np.arange(180)
PLAIN = {"epochs": 1, "dropout": 0, "word_dropout": 0}
SPECS = [
    SeqCNN(filters=20, **PLAIN),
    SeqCNN(filters=70, region=4, stride=3, padding=0, units=3, normalize=False, max_words=25, **PLAIN),
    SeqCNN(filters=8, pooling="average", **PLAIN),
    BowCNN(filters=64, region=6, stride=2, pooling="average", loss="square", **PLAIN),
    ParallelCNN((Branch("bow", 4, filters=16), Branch("seq", 2, padding=3, filters=16)), ngrams=True, **PLAIN),
]


def weights_of(learner):
    weights = learner.weights
    return [
        weights.table,
        weights.bias,
        weights.top,
        weights.top_bias,
        *(learner.ngrams.for_kernel()[-1:] if learner.ngrams else ()),
    ]


def trained_pair(spec, task, batch_size):
    """A learner for each back end, with the same weights."""
    on_cpu, on_gpu = RegionLearner(spec, task), GPULearner(spec, replace(task, device=DEVICE))
    on_cpu.fit(ROWS[:12], ROWS[:0])
    on_gpu.weights, on_gpu.batch_size = deepcopy(on_cpu.weights), batch_size
    if on_gpu.ngrams:
        on_gpu.ngrams.rates, on_gpu.ngrams.table = on_cpu.ngrams.rates, on_cpu.ngrams.table.copy()
    return on_cpu, on_gpu


@pytest.mark.parametrize("spec", [*SPECS, BowCNN(filters=8, pooling="average", units=3, **PLAIN)])
def test_scores_are_those_of_the_cpu(spec, task):
    learner, vocabulary = spec.learner(task), task.corpus.vocabulary
    learner.fit(ROWS, ROWS[:0])
    member = spec.member(learner.arrays(), vocabulary, 3)
    for texts in (["", "goal", "unheard bank bank w1 bank", " ".join(task.corpus.texts[:30])], [""]):
        corpus = encode(texts, vocabulary)
        np.testing.assert_allclose(member.through_triton(DEVICE).scores(corpus), member.scores(corpus), atol=1e-4)


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("softmax", [True, False])
def test_a_step_is_that_of_the_cpu(spec, softmax, make_task):
    learners = trained_pair(spec, make_task(multilabel=not softmax), batch_size=1)
    before, row = deepcopy(weights_of(learners[0])), 100 + learners[0].task.corpus.lengths[100:].argmax()
    for learner in learners:
        learner.descend([np.array([row])], learning_rate=2)
    for old, expected, found in zip(before, *map(weights_of, learners), strict=True):
        rounding = 2 * max(branch.region for branch in spec.layers) if old.dtype == np.int16 else 0
        assert np.abs(expected - old).max() > 3 * rounding
        np.testing.assert_allclose(found - old, expected - old, atol=rounding + 0.02 * np.abs(expected - old).max())


def test_batches_learn_with_dropout_and_a_last_one_that_is_not_full(task):
    two_classes = Targets(scipy.sparse.csr_array(task.targets.positives[:, :1]), False, task.targets.weights)
    learner = GPULearner(SeqCNN(filters=64, region=1, epochs=2), replace(task, targets=two_classes, device=DEVICE))
    learner.batch_size, held_out = 16, np.arange(180, 240)
    assert two_classes.error_rate(learner.fit(ROWS[:70], held_out), held_out) < 0.1


def test_a_missing_gpu_is_named(task):
    spec = SPECS[0]
    with pytest.raises(InputError, match="no such GPU"):
        spec.learner(replace(task, device="cuda:99"))
    learner = spec.learner(task)
    learner.fit(ROWS, ROWS[:0])
    with pytest.raises(InputError, match="no such GPU"):
        spec.member(learner.arrays(), task.corpus.vocabulary, 3).on("cuda:99")
