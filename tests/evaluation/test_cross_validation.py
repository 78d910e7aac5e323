import os
import threading
from functools import partial
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

from textjury import InputError
from textjury.evaluation.cross_validation import cross_validate, cross_validation_folds
from textjury.training.dataset import Dataset


def cut(texts, labels, folds=3, seed=0):
    dataset = Dataset.of(texts, labels).tokenized(True, 1)
    held_out = cross_validation_folds(dataset, folds, seed)
    run = partial(cross_validate, dataset, held_out, seed=seed)
    return SimpleNamespace(held_out=held_out, run=run, truth=dataset.truth, labels=dataset.labels)


def probabilities(data, n_jobs=1, progress=None):
    folds = data.run("svm", keep, name="trial", n_jobs=n_jobs, device="cpu", progress=progress)
    rows, parts = zip(*(batch for fold in folds for batch in fold.results), strict=True)
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


def keep(predictions, rows):
    return rows, predictions.probabilities


def test_each_row_is_held_out_once_and_with_its_duplicates(topics):
    texts, labels = topics(60, 3)
    data = cut([*texts, *(text.upper() + "!" for text in texts)], labels * 2)
    assert sorted(np.concatenate(data.held_out)) == list(range(120))
    assert all(set(rows[rows < 60] + 60) == set(rows[rows >= 60]) for rows in data.held_out)


def test_no_row_is_judged_by_a_model_that_saw_it(topics):
    texts, labels = topics(150, 3, clarity=0)
    data = cut(texts * 2, labels * 2)
    assert (probabilities(data).argmax(axis=1) == data.truth.indices).mean() < 0.5


def test_a_fold_may_lack_a_class(topics):
    texts, labels = topics(60, 3)
    data = cut(texts, ["alone", *labels[1:]])
    found = probabilities(data)
    assert found.shape == (60, 4) and np.allclose(found.sum(axis=1), 1)
    assert found[0].argmax() == data.labels.classes.index(labels[0])


def test_a_fold_that_would_leave_one_class_is_not_held_out(topics):
    texts, _ = topics(30, 2)
    data = cut(texts, ["rare"] + ["usual"] * 29)
    assert len(data.held_out) == 2 and 0 not in np.concatenate(data.held_out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["one", "two"], ["a", "b"]), "too few different texts"),
        ((["one", "two", "three"], ["a", "b"]), "3 texts but 2 labels"),
        ((["one", "two"], ["a", "b"], 1), "folds must be"),
        ((["one", "two"], ["a", "b"], 3, -1), "must be a whole number"),
    ],
)
def test_unusable_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        cut(*arguments)


def test_threads_change_nothing_and_progress_ends_at_one(topics):
    data, seen = cut(*topics(90, 3)), []
    threaded = probabilities(data, 2, lambda name, fraction, note: seen.append(fraction))
    assert np.array_equal(threaded, probabilities(data)) and max(seen) == pytest.approx(1)


def test_folds_travel_to_other_processes(topics):
    data, lock = cut(*topics(90, 3)), threading.Lock()
    options = {"name": "trial", "n_jobs": 2, "device": "cpu", "progress": lambda *_: lock.locked()}  # cannot be pickled

    def read(predictions, rows):
        return os.getpid(), predictions.logits.tolist()

    here = [fold.results[0] for fold in data.run("svm", read, **options)]
    with joblib.parallel_config(backend="loky"):
        there = [fold.results[0] for fold in data.run("svm", read, **options)]
    assert all(near[0] != far[0] and near[1] == far[1] for near, far in zip(here, there, strict=True))
