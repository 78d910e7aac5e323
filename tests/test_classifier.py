import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import textjury
from textjury import SVM, InputError, Jury, TextClassifier

TEXTS = ["good film", "great film", "bad film", "awful film"]


@pytest.fixture(scope="module")
def fitted(topics):
    texts, labels = topics(300, 3)
    return TextClassifier().fit(texts, labels), texts * 20  # enough for several batches


def test_works_with_scikit_learn(topics):
    texts, labels = topics(150, 3)
    original = TextClassifier(Jury([SVM(c=2)]), class_weight="balanced")
    assert clone(original).get_params() == original.get_params()
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), TextClassifier("fast"))
    assert cross_val_score(pipeline, texts, labels, cv=3).min() > 0.8
    search = GridSearchCV(TextClassifier(), {"model": [SVM(ngrams=(8, 8)), "fast"]}, cv=2, scoring="neg_log_loss")
    assert search.fit(texts, labels).best_params_ == {"model": "fast"}


def test_pickles_and_loads_with_its_settings(fitted, tmp_path):
    classifier, texts = fitted
    assert np.array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(texts), classifier.predict_proba(texts))
    other = TextClassifier(Jury(["svm"]), {"a": 2.0}, random_state=5).fit(TEXTS, list("aabb"))
    other.save(tmp_path / "m.jury")
    assert textjury.load(tmp_path / "m.jury").get_params() == other.get_params()


def test_answers_many_threads_at_once(fitted):
    classifier, texts = fitted
    expected = classifier.predict_proba(texts)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(classifier.predict_proba, [texts] * 6))
    assert all(np.array_equal(answer, expected) for answer in answers)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_trains_and_predicts_after_a_fork(fitted):
    classifier, texts = fitted
    expected = classifier.predict(texts)

    def child():
        assert np.array_equal(classifier.predict(texts), expected)
        assert TextClassifier().fit(TEXTS, [1, 1, 0, 0]).predict(["bad"]) == [0]

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "007", "NA", "NA"],
        [-1, -1, 2**40, 2**40],
        [2**70, 2**70, 1, 1],
        [True, True, False, False],
        np.array([3, 3, 1, 1], np.uint8),
        np.array([1.0, 1.0, 0.0, 0.0]),
        np.array(["x", "x", "y", "y"]),
    ],
    ids=repr,
)
def test_labels_come_back_in_their_own_type(labels, tmp_path):
    TextClassifier("fast").fit(TEXTS, labels).save(tmp_path / "m.jury")
    classifier, given = textjury.load(tmp_path / "m.jury"), np.asarray(labels).tolist()
    predicted = classifier.predict(TEXTS).tolist()
    assert predicted == given
    assert type(predicted[0]) is type(given[0])
    assert classifier.classes_.tolist() == sorted(set(given))


@pytest.mark.parametrize(
    "wrap",
    [tuple, iter, np.array, pl.Series, pd.Categorical, pd.DataFrame, lambda values: pd.Series(values, [3, 1, 0, 2])],
)
def test_takes_any_kind_of_column(wrap):
    classifier = TextClassifier("fast").fit(wrap(TEXTS), wrap(["up", "up", "down", "down"]))
    assert classifier.predict(wrap(TEXTS)).tolist() == ["up", "up", "down", "down"]


def test_multi_label_answers_take_the_form_of_the_labels(tagged_topics):
    texts, lists = tagged_topics
    binarizer = MultiLabelBinarizer()
    matrix = binarizer.fit_transform(lists)

    def predicted(labels):
        return TextClassifier("fast").fit(texts, labels).predict(texts)

    expected = predicted(matrix)
    assert expected.dtype == matrix.dtype
    assert np.array_equal(predicted(matrix.tolist()), expected)
    assert np.array_equal(predicted(scipy.sparse.csr_array(matrix)).toarray(), expected)
    for labels in (lists, pl.Series(lists), [set(row) for row in lists]):
        assert predicted(labels) == [list(row) for row in binarizer.inverse_transform(expected)]
    assert cross_val_score(TextClassifier("fast"), texts, matrix, cv=2, scoring="f1_micro").min() > 0.8
    assert TextClassifier("fast").fit(texts, lists).score(texts, lists) == np.mean((expected == matrix).all(axis=1))


def test_odd_texts_get_answers(fitted):
    classifier, _ = fitted
    probabilities = classifier.predict_proba(["", " \n", "\0\0", "\ud800", "x" * 100_000, "\u0301" * 5_000])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.predict([]).shape == (0,)
    assert classifier.predict_proba([]).shape == (0, 3)
    assert classifier.predict_or_abstain([]) == []


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        ("one text", ["a"], {}, "put it in brackets"),
        (["a", None], [0, 1], {}, "text 1 is not a string"),
        (pd.Series(["a", np.nan]), [0, 1], {}, "text 1 is not a string"),
        ([b"a", b"b"], [0, 1], {}, "decode it"),
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), [0, 0, 1, 1], {}, "one column"),
        (TEXTS, [0, 1], {}, "4 texts but 2 labels"),
        (TEXTS, None, {}, "labels must be a list"),
        (TEXTS, ["a"] * 4, {}, "only one class"),
        ([], [], {}, "no rows"),
        (["", " "], [0, 1], {}, "every text is empty"),
        (TEXTS, ["a", "b", None, "a"], {}, "label 2 is None"),
        (TEXTS, [0, 1, np.nan, 1], {}, "label 2 is nan"),
        (TEXTS, [0.5, 1, 0, 1], {}, "label 0 is 0.5"),
        (TEXTS, ["a", "a", "b\udc80", "b"], {}, "lone surrogate"),
        (TEXTS, [1, "1", 0, 0], {}, "mix types"),
        (TEXTS, [["a"], "b", ["a"], []], {}, "give every text a list"),
        (TEXTS, [[]] * 4, {}, "no class"),
        (TEXTS, np.full((4, 2), 2), {}, "only 0 and 1"),
        (TEXTS * 25, range(100), {}, "nearly every row has its own label"),
        (TEXTS, [0, 0, 1, 1], {"class_weight": {2: 1}}, "not in the data"),
        (TEXTS, [0, 0, 1, 1], {"class_weight": {0: -1}}, "not negative"),
        (TEXTS, [0, 0, 1, 1], {"class_weight": "even"}, "'balanced'"),
        (TEXTS, [0, 0, 1, 1], {"n_jobs": 0}, "n_jobs"),
        (TEXTS, [0, 0, 1, 1], {"device": "gpu"}, "'cuda'"),
        (TEXTS, [0, 0, 1, 1], {"random_state": -1}, "seed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_says_what_to_do(texts, labels, options, message):
    with pytest.raises(InputError, match=message):
        TextClassifier(**options).fit(texts, labels)


def test_predicting_needs_a_fit_and_a_list(fitted):
    with pytest.raises(NotFittedError):
        TextClassifier().predict(TEXTS)
    with pytest.raises(InputError, match="brackets"):
        fitted[0].predict("one text")


def test_the_default_model_imports_no_optional_library():
    script = (
        f"import sys, textjury; textjury.TextClassifier().fit({TEXTS}, [0, 0, 1, 1]).explain('a'); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "gensim", "simplemma", "ray", "starlette"} & set(modules)
