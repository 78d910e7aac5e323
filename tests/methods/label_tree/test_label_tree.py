from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import scipy.special

from textjury import InputError, LabelTree, ModelFileError, TextClassifier
from textjury.methods.base import Task
from textjury.methods.label_tree.features import Features
from textjury.methods.label_tree.rows import strongest
from textjury.methods.label_tree.search import SHARPNESS, STEP, WEIGHT_BITS
from textjury.methods.targets import Targets
from textjury.runtime.arrays import size_of
from textjury.text.bags import Bags
from textjury.text.encoding import encode, learn_corpus

CLASSES, ROWS = 150, 1500
SPEC = LabelTree(branches=6, opening=4, characters=(4, 4), least_weight=0.05)  # three levels


@pytest.fixture(scope="module")
def task(topics):
    texts, labels = topics(ROWS, CLASSES)
    numbers = [int(label.split()[1]) for label in labels]
    positives = scipy.sparse.csr_array(np.eye(CLASSES, dtype=np.int8)[numbers])
    return Task(learn_corpus(texts), Targets(positives, True, np.ones(ROWS, np.float32)))


def fitted(task, rows=None):
    learner = SPEC.learner(task)
    learner.refit(np.arange(200, ROWS) if rows is None else rows)
    return learner.arrays()


@pytest.fixture(scope="module")
def arrays(task):
    return fitted(task)


def accuracy(task, arrays):
    found = SPEC.member(arrays, task.corpus.vocabulary, CLASSES).scores(task.corpus.part(slice(0, 200)))
    return np.mean(found["output"][:, 0] == task.targets.positives.indices[:200])


def dense(arrays, corpus):
    """[texts, nodes] without the bias, and for each label the nodes on its path."""
    entries, first_child = arrays["entries"], arrays["first_child"]
    shape = len(arrays["keys"]), len(arrays["bias"])
    weights = scipy.sparse.csr_array((entries.astype(np.int8) * STEP, entries >> WEIGHT_BITS, arrays["offsets"]), shape)
    offsets, features, values = Features(SPEC.recipe, arrays["keys"], arrays["idf"]).bags(corpus)
    paths = [len(first_child) - 1 + np.argsort(arrays["leaves"])]
    while (parents := np.searchsorted(first_child, paths[-1], side="right") - 1).any():
        paths.append(parents)
    texts = scipy.sparse.csr_array((values, features, offsets), (len(corpus), shape[0]))
    return (texts @ weights).toarray(), np.array(paths)


def test_a_wide_beam_finds_what_scoring_every_label_does(task, arrays):
    corpus = task.corpus.part(slice(0, 50))
    margins, paths = dense(arrays, corpus)
    expected = scipy.special.expit(SHARPNESS * (margins + arrays["bias"]))[:, paths].prod(axis=1)
    wide = LabelTree(opening=4, characters=(4, 4), beam=100, shortlist=10)
    found = wide.member(arrays, corpus.vocabulary, CLASSES).scores(corpus)
    assert len(paths) == 3
    assert (np.diff(found["score"]) <= 0).all()
    chances = np.take_along_axis(expected, found["output"], axis=1)
    np.testing.assert_allclose(scipy.special.expit(found["score"]), chances, rtol=0.15)
    np.testing.assert_allclose(chances, -np.sort(-expected)[:, :10], rtol=0.15)


def test_a_narrow_beam_pads_its_list(task, arrays):
    found = LabelTree(beam=1).member(arrays, task.corpus.vocabulary, CLASSES).scores(task.corpus.part(slice(0, 20)))
    assert (found["output"][:, 0] >= 0).all()
    assert (found["output"][:, -1] == -1).all()
    assert np.isfinite(found["score"]).all()


def test_evidence_adds_up_to_the_slope_of_the_scores(task, arrays):
    corpus, direction = task.corpus.part(slice(3, 4)), np.random.default_rng(0).normal(size=CLASSES)
    margins, paths = dense(arrays, corpus)
    evidence = SPEC.member(arrays, corpus.vocabulary, CLASSES).evidence(corpus, direction)
    assert len(evidence) == len(corpus.tokens)

    def score(strength):
        chances = scipy.special.expit(SHARPNESS * (strength * margins[0] + arrays["bias"]))
        return scipy.special.logit(chances[paths].prod(axis=0)) @ direction

    assert evidence.sum() == pytest.approx((score(1.001) - score(0.999)) / 0.002, rel=1e-3)


@pytest.mark.parametrize("most", [1, 3, 50])
def test_rows_keep_their_largest_values(most):
    table = np.random.default_rng(0).integers(0, 5, (100, 20)).astype(np.float32)
    rows = scipy.sparse.csr_array(table)
    kept = strongest(Bags(rows.indptr.astype(np.int64), rows.indices, rows.data), most)
    result = scipy.sparse.csr_array((kept.values, kept.features, kept.offsets), table.shape).toarray()
    largest = -np.sort(-table)[:, :most]
    np.testing.assert_allclose(result * np.linalg.norm(largest, axis=1)[:, None], table * (result > 0), rtol=1e-5)
    np.testing.assert_array_equal(-np.sort(-table * (result > 0))[:, :most], largest)


def test_threads_do_not_change_the_model_and_progress_never_goes_back(task, arrays):
    reports = []
    again = fitted(replace(task, threads=3, report=reports.append))
    assert all(np.array_equal(arrays[name], again[name]) for name in arrays)
    assert reports == sorted(reports)
    assert reports[-1] == pytest.approx(1)


def test_the_labels_of_other_rows_leave_no_trace(task, arrays):
    positives = task.targets.positives[np.r_[199:-1:-1, 200:ROWS]]
    again = fitted(replace(task, targets=replace(task.targets, positives=positives)))
    assert all(np.array_equal(arrays[name], again[name]) for name in arrays)


@pytest.mark.parametrize("heavy", [0, 1])
def test_the_heavier_row_wins(heavy):
    corpus = learn_corpus(["same words", "same words", "something else"])
    weights = np.float32([0.2, 0.2, 1])
    weights[heavy] = 2
    task = Task(corpus, Targets(scipy.sparse.csr_array(np.eye(3, dtype=np.int8)), True, weights))
    assert SPEC.learner(task).fit(np.arange(3), np.arange(1))["output"][0, 0] == heavy


def test_a_label_without_rows_is_found_by_its_name(task):
    names = [f"{number}" for number in range(CLASSES - 1)] + ["sourdough_starter"]
    rows = np.flatnonzero(task.targets.positives.indices < CLASSES - 1)
    member = SPEC.member(fitted(replace(task, class_names=names), rows), task.corpus.vocabulary, CLASSES)
    assert member.scores(encode(["my sourdoughs"], task.corpus.vocabulary))["output"][0, 0] == CLASSES - 1


def test_pruning_keeps_its_share_and_most_of_the_accuracy(task, arrays):
    pruned, fixed = SPEC.prune(arrays, 0.2), size_of(SPEC.prune(arrays, 0))
    assert (size_of(pruned) - fixed) / (size_of(arrays) - fixed) == pytest.approx(0.2, abs=0.002)
    assert accuracy(task, arrays) > 0.85
    assert accuracy(task, pruned) > 0.75
    assert accuracy(task, SPEC.prune(SPEC.prune(arrays, 0), 0.5)) < 0.05


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("first_child", 0, 0),
        ("first_child", 1, 3),
        ("first_child", 5, -7),
        ("first_child", -1, 10**6),
        ("leaves", 0, CLASSES),
        ("leaves", 0, -1),
        ("offsets", 5, 2**31),
        ("offsets", -1, 2**31),
        ("entries", 0, 2**32 - 1),
        ("idf", 0, 0),
        ("bias", 3, 3e38),
    ],
)
def test_damaged_arrays_are_refused(task, arrays, name, place, value):
    damaged = arrays[name].copy()
    damaged[place] = value
    with pytest.raises(ModelFileError):
        SPEC.member(arrays | {name: damaged}, task.corpus.vocabulary, CLASSES)


def test_two_classes_are_refused():
    with pytest.raises(InputError, match="use svm"):
        TextClassifier("label-tree").fit(["good", "bad"], [1, 0])
