from copy import deepcopy

import numpy as np
import pytest
from msgspec.structs import replace

from textjury import Branch, ParallelCNN, SeqCNN
from textjury.methods.region_cnn import learner as region_learner
from textjury.methods.region_cnn import shards
from textjury.runtime.crew import crew

ROWS, HELD_OUT = np.arange(180), np.arange(180, 240)
SPEC = ParallelCNN((Branch("bow", 4, filters=70), Branch("seq", 2, filters=16, units=2)), max_words=26, shards=3)


@pytest.fixture(autouse=True)
def some_words_are_common(monkeypatch):
    monkeypatch.setattr(shards, "_OWN", 17)


def test_shards_learn_and_give_one_model_on_any_number_of_threads(task):
    uses = task.corpus.word_counts()[:26] / 4
    assert uses.min() < shards._OWN < uses.max()
    tables = []
    for threads in (1, 3):
        with crew(threads):
            scores = (learner := SPEC.learner(task)).fit(ROWS, HELD_OUT)
        assert task.targets.error_rate(scores, HELD_OUT) < 0.1
        tables.append(learner.weights.table)
    np.testing.assert_array_equal(*tables)


def test_middling_data_is_sharded_only_under_the_usual_recipe(task, monkeypatch):
    def counts():
        specs = SeqCNN(), SeqCNN(top_rate=0.003), SeqCNN(shards=2), SeqCNN(pooling="average", shards=2)
        return [spec.adapt(task).learner(task).shard_count for spec in specs]

    assert counts() == [1, 1, 2, 1]
    monkeypatch.setattr(region_learner, "_TOKENS_FOR_FOUR_SHARDS", 0)
    assert counts() == [4, 1, 2, 1]
    monkeypatch.setattr(region_learner, "_TOKENS_FOR_EIGHT_SHARDS", 0)
    assert counts() == [8, 8, 2, 1]


@pytest.mark.parametrize("count", [1, 3])
def test_going_on_with_no_new_row_changes_nothing(task, monkeypatch, count):
    monkeypatch.setattr(region_learner, "_TOKENS_FOR_FRESH_REFIT", 0)
    (learner := replace(SPEC, shards=count).learner(task)).fit(ROWS, HELD_OUT)
    before = learner.weights.table.copy()
    learner.refit(ROWS)
    np.testing.assert_array_equal(learner.weights.table, before)


def test_a_lone_step_reaches_every_row_at_its_share(task):
    plain = replace(SPEC, epochs=1, dropout=0, word_dropout=0)
    whole, sharded = replace(plain, shards=1).learner(task), plain.learner(task)
    whole.fit(ROWS[:12], ROWS[:0])
    before, sharded.weights = deepcopy(whole.weights), deepcopy(whole.weights)
    for learner in (whole, sharded):
        learner.descend([np.array([task.corpus.lengths.argmax()])], learning_rate=3)

    share, uses = 3 ** (shards._BOLDNESS - 1), np.append(0, task.corpus.word_counts()[:26] / 4)
    shares = 1 / (1 + (1 / share - 1) * uses / (uses + shards._COMMON))
    np.testing.assert_allclose(sharded.weights.top - before.top, share * (whole.weights.top - before.top), atol=1e-6)
    tables = (before.layout.tables(weights.table) for weights in (before, whole.weights, sharded.weights))
    for old, expected, found in zip(*tables, strict=True):
        moved = np.abs(expected - old).max(axis=(1, 2)) > 50
        assert moved[uses < shards._OWN].any() and moved[uses >= shards._OWN].any()
        np.testing.assert_allclose(found - old, shares[:, None, None] * (expected - old), atol=4)
