from dataclasses import replace

import numpy as np
import pytest
import torch

from textjury import LSTM, MLP, InputError, KimCNN
from textjury.methods.pytorch.batching import training_batches
from textjury.text.encoding import encode

ROWS, HELD_OUT, NONE = np.arange(180), np.arange(180, 240), np.arange(0)


def fitted(method, task, rows=ROWS, held_out=HELD_OUT):
    learner = method.learner(task)
    scores = learner.fit(rows, held_out)
    return learner.arrays() | {"scores": scores}


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("method", [LSTM(units=32, epochs=1), KimCNN(filters=8, epochs=1)])
def test_the_seed_alone_decides_the_model(method, make_task):
    task = make_task(rows=64, longest=1200)  # long enough for batches to be cut into shards
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    one = fitted(method, task, np.arange(64), NONE)
    assert same(one, fitted(method, replace(task, threads=3), np.arange(64), NONE))
    assert not same(one, fitted(method, replace(task, seed=1), np.arange(64), NONE))
    assert torch.equal(state, torch.get_rng_state()) and threads == torch.get_num_threads()


@pytest.mark.parametrize("optimizer", ["adam", "nadam"])
def test_an_interrupted_fit_resumes_to_the_same_model(optimizer, task, tmp_path):
    def interrupt(fraction, note=""):
        if fraction > 0.6:
            raise KeyboardInterrupt

    options, seen = {"filters": 8, "epochs": 4, "optimizer": optimizer}, []
    method = KimCNN(checkpoints=str(tmp_path), **options)
    with pytest.raises(KeyboardInterrupt):
        fitted(method, replace(task, report=interrupt))
    resumed = fitted(method, replace(task, report=lambda fraction, note="": seen.append(fraction)))
    assert min(seen) > 0.5
    assert same(resumed, fitted(KimCNN(**options), task))
    assert same(resumed, fitted(method, task))
    assert not same(resumed, fitted(method, task, ROWS[1:]))


def test_a_damaged_checkpoint_is_named(task, tmp_path):
    method = MLP(epochs=1, checkpoints=str(tmp_path))
    fitted(method, task)
    next(tmp_path.iterdir()).write_bytes(b"junk")
    with pytest.raises(InputError, match="Delete it"):
        fitted(method, task)


def test_it_stops_early_and_keeps_the_best_epoch(task):
    positives = task.targets.positives[np.concatenate([ROWS, HELD_OUT - 1])]  # all held-out labels are wrong
    notes = []
    contrary = replace(
        task, targets=replace(task.targets, positives=positives), report=lambda _, note: notes.append(note)
    )
    scores = fitted(MLP(epochs=40, patience=2), contrary)["scores"]
    shown = [note for note in dict.fromkeys(notes) if note]
    assert 3 <= len(shown) < 15
    error = (scores.argmax(axis=1) != (HELD_OUT - 1) % 3).mean()
    assert shown[-3].endswith(f"validation error {error:.1%}") and error < 1


def test_weights_count(task):
    def first_class_score(weight):
        weights = np.where(np.arange(240) % 3 == 0, weight, 1).astype(np.float32)
        return fitted(MLP(epochs=3), replace(task, targets=replace(task.targets, weights=weights)), ROWS, HELD_OUT)

    means = [first_class_score(weight)["scores"][:, 0].mean() for weight in (0, 1, 5)]
    assert means == sorted(means)


def test_refit_learns_new_rows_without_forgetting(task):
    method, classes = MLP(epochs=40), np.arange(240) % 3
    learner = method.learner(task)
    learner.fit(np.flatnonzero(classes < 2), NONE)
    learner.refit(np.arange(240))
    scores = method.member(learner.arrays(), task.corpus.vocabulary, 3).scores(task.corpus)
    assert (scores.argmax(axis=1) == classes).mean() > 0.9


def test_only_the_words_in_use_are_updated(task):
    method, rows = MLP(epochs=2, word_dropout=0), np.arange(0, 240, 3)
    start, end = (fitted(method, task, chosen, NONE)["table.weight"] for chosen in (NONE, rows))
    moved = np.flatnonzero((start != end).any(axis=1))
    assert moved.tolist() == (np.unique(task.corpus.take(rows).tokens) + 1).tolist()


def test_texts_without_words_can_fill_a_batch(task):
    empty = replace(task, corpus=encode([""] * 240, task.corpus.vocabulary))
    for method in (LSTM(epochs=1), KimCNN(epochs=1), MLP(epochs=1)):
        assert np.isfinite(fitted(method, empty, ROWS[:8])["scores"]).all()


@pytest.mark.parametrize("rate", [100.0, 1e30])
@pytest.mark.parametrize("kind", [LSTM, KimCNN])
def test_divergence_is_an_error(kind, rate, task):
    with pytest.raises(InputError, match="diverged"):
        fitted(kind(epochs=2, learning_rate=rate, table_rate=rate), task)


def test_a_missing_gpu_and_a_huge_network_are_refused(task):
    with pytest.raises(InputError, match="no such GPU"):
        MLP().learner(replace(task, device="cuda:99"))
    with pytest.raises(InputError, match="larger than the limit"):
        fitted(KimCNN(filters=8192, embedding_size=8192, widths=(100,)), task)


def test_batches_by_length_cover_every_text_with_little_padding():
    lengths = np.random.default_rng(0).integers(500, size=2000)
    batches = training_batches(lengths, 32, True, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(2000))
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.25 * lengths.sum()
