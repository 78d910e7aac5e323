from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from textjury.methods.base import Task
from textjury.methods.targets import Targets
from textjury.text.encoding import learn_corpus

TOPICS = [["goal", "match", "team"], ["bank", "loan", "rate"], ["star", "orbit", "moon"]]


@pytest.fixture(scope="session")
def make_task():
    """Texts of filler words, in which a word or two gives the topic away."""

    def make_task(rows=240, longest=12, multilabel=False, **changes):
        random = np.random.default_rng(0)
        truth = np.eye(3, dtype=np.float32)[np.arange(rows) % 3]
        if multilabel:
            truth = (random.random((rows, 3)) < 0.4).astype(np.float32)
        texts = []
        for answers in truth:
            words = [f"w{n}" for n in random.integers(20, size=random.integers(longest))]
            words += [word for topic in np.flatnonzero(answers) for word in random.choice(TOPICS[topic], 2)]
            texts.append(" ".join(random.permutation(words)))
        targets = Targets(scipy.sparse.csr_array(truth), not multilabel, np.ones(rows, np.float32))
        return replace(Task(learn_corpus(texts), targets, device="cpu"), **changes)

    return make_task


@pytest.fixture(scope="session")
def task(make_task):
    return make_task()
