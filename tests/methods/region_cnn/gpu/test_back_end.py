from dataclasses import replace

import numpy as np
import pytest

from textjury import BowCNN, Branch, InputError, ParallelCNN, SeqCNN
from textjury.methods.region_cnn.gpu.learner import RegionTrainer
from textjury.text.encoding import encode

ROWS, HELD_OUT = np.arange(180), np.arange(180, 240)
SPECS = [
    SeqCNN(filters=20, epochs=4),
    SeqCNN(filters=70, region=4, stride=3, padding=0, units=3, normalize=False, max_words=25, epochs=4),
    BowCNN(filters=64, region=6, stride=2, pooling="average", units=2, loss="square", epochs=4),
    ParallelCNN((Branch("bow", 4, filters=16), Branch("seq", 2, padding=3, filters=16)), ngrams=True, epochs=4),
]


@pytest.mark.parametrize("spec", SPECS)
def test_pytorch_scores_what_the_kernels_trained(spec, task):
    learner, vocabulary = spec.learner(task), task.corpus.vocabulary
    learner.fit(ROWS, ROWS[:0])
    fused = spec.member(learner.arrays(), vocabulary, 3)
    for texts in (["", "goal", "unheard bank bank w1 bank", *task.corpus.texts[:30]], [""]):
        corpus = encode(texts, vocabulary)
        np.testing.assert_allclose(fused.through_pytorch("cpu").scores(corpus), fused.scores(corpus), atol=1e-4)


@pytest.mark.parametrize("spec", SPECS)
def test_the_kernels_score_what_pytorch_trained(spec, task):
    learner = RegionTrainer(spec.adapt(task), task)
    scores = learner.fit(ROWS, HELD_OUT)
    assert (scores.argmax(axis=1) == HELD_OUT % 3).mean() > 0.8
    fused = spec.member(learner.arrays(), task.corpus.vocabulary, 3).scores(task.corpus.take(HELD_OUT))
    assert np.abs(fused - scores).max() < 0.02 * np.abs(scores).max()  # weights are stored in eight bits


def test_cuda_leads_to_pytorch(task):
    spec = SPECS[0]
    with pytest.raises(InputError, match="no such GPU"):
        spec.learner(replace(task, device="cuda:99"))
    learner = spec.learner(task)
    learner.fit(ROWS, ROWS[:0])
    with pytest.raises(InputError, match="no such GPU"):
        spec.member(learner.arrays(), task.corpus.vocabulary, 3).on("cuda:99")
