"""The printed score and the promised precision hold on the data that people have."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from textjury import SVM, InputError, Jury, Preprocessing, TextClassifier
from textjury.evaluation.metrics import Evaluation
from textjury.model.curves import confidence_needed
from textjury.training.calibration import weigh_members
from textjury.training.dataset import Dataset
from textjury.training.members import JuryMember
from textjury.training.thresholds import precision_curves, tune_thresholds


def fit(texts, labels, **about_rows):
    return TextClassifier("svm", n_jobs=1).fit(texts, labels, **about_rows)


def test_classes_of_one_row_count_in_a_small_sample(topics):
    texts, labels = topics(3000, 100, clarity=0.7)
    errors, held = [], []
    for start in range(0, 900, 90):
        classifier = fit(texts[start : start + 90], labels[start : start + 90])
        score, (low, high) = classifier.score(texts[1000:], labels[1000:]), classifier.summary_.interval
        errors.append(classifier.summary_.score - score)
        held.append(low <= score <= high and high - low < 0.3)
    assert abs(np.mean(errors)) < 0.06 and sum(held) >= 8


def test_two_rows_of_each_class_cannot_tell(topics):
    summary = fit(*topics(40, 20)).summary_
    assert summary.score is summary.interval is None and "so few rows" in summary.note


def test_the_summary_shows_what_accuracy_hides(topics):
    texts, labels = map(np.array, topics(1200, 2, clarity=0.08))
    rows = np.flatnonzero((labels == "topic 0") | (np.arange(1200) < 40))
    summary = fit(texts[rows], labels[rows]).summary_
    (rare,) = summary.rare_classes
    assert summary.baseline == pytest.approx(np.mean(labels[rows] == "topic 0"))
    assert (rare.label, rare.rows) == ("topic 1", len(rows) - 600) and rare.recall < 0.6
    assert summary.macro_f1 < 0.85 < 0.95 < summary.score
    assert fit(texts, labels).summary_.macro_f1 is None


@pytest.fixture(scope="module")
def authors(topics):
    """Each of 60 authors has words of their own, and one label that those words say nothing about."""
    texts, names = topics(600, 60, clarity=0.6)
    return texts, [int(name.split()[1]) % 2 for name in names], names


def test_groups_are_held_out_together(authors):
    texts, labels, names = authors
    grouped = fit(texts, labels, groups=names).summary_
    assert fit(texts, labels).summary_.score > 0.95 and grouped.score < 0.6
    assert grouped.interval[1] - grouped.interval[0] > 0.12  # 600 independent rows would give 0.1


def test_the_latest_rows_are_held_out_and_then_trained_on(authors):
    texts, labels, names = authors
    days = np.datetime64("2026-01-01") + np.array([int(name.split()[1]) for name in names])
    classifier = fit(texts, labels, times=days)
    assert classifier.summary_.validation_rows == 120 and classifier.summary_.score < 0.7
    assert classifier.score(texts, labels) > 0.95


@pytest.mark.parametrize(
    ("about_rows", "message"),
    [
        ({"groups": [1, 2]}, "one value for each"),
        ({"groups": ["a", None, "b", "b"]}, "none missing"),
        ({"times": [1, np.nan, 2, 3]}, "no value for row 1"),
        ({"validation": ["a"]}, "a pair"),
        ({"validation": (["a"], ["z"])}, "none of these labels"),
        ({"validation": (["one", "two", "three"], ["x", "x", "y"])}, "were trained on"),
    ],
)
def test_unusable_facts_about_rows_are_refused(about_rows, message):
    with pytest.raises(InputError, match=message):
        fit(["one", "two", "three", "four"], ["x", "x", "y", "y"], **about_rows)


def test_calibration_corrects_a_model_that_is_too_sure(topics):
    texts, labels = topics(3400, 4)
    fresh, fresh_labels = texts[400:], ["topic 0" if row % 5 == 0 else label for row, label in enumerate(labels[400:])]
    texts, labels = texts[:400], labels[:400]
    classifier = fit(texts, labels)
    weights = classifier.model_.arrays["member0.weights"]

    def outcome():
        evaluation = Evaluation.of(classifier.model_, fresh[1500:], fresh_labels[1500:], 1)
        return evaluation.abstention(classifier.model_.rule(0.95)), evaluation.reliability.error

    (before, error_before), summary = outcome(), classifier.calibrate(fresh[:1500], fresh_labels[:1500]).summary_
    after, error_after = outcome()
    assert before["precision"] < 0.87 and before["coverage"] > 0.9 and (after["precision"] or 1) > 0.93
    assert error_after < error_before and classifier.model_.arrays["member0.weights"] is weights
    assert summary.score == pytest.approx(classifier.score(fresh[:1500], fresh_labels[:1500]))
    assert fit(texts, labels, validation=(fresh[:1500], fresh_labels[:1500])).summary_ == summary


def test_evaluation_knows_the_training_rows(topics):
    texts, labels = topics(6000, 3)
    model = fit(texts[:3000], labels[:3000]).model_
    shares = [Evaluation.of(model, texts[n : n + 3000], labels[n : n + 3000], 1).trained_on for n in (0, 1500, 3000)]
    assert shares == pytest.approx([1, 0.5, 0], abs=0.06)


def test_a_class_that_falls_clearly_short_needs_more_confidence(predicted, table):
    random = np.random.default_rng(0)
    answers, leads = random.choice(3, 4000, p=[0.5, 0.45, 0.05]), random.uniform(4, 8, 4000)
    wrong = (answers == 2) & (leads < 6) & (random.random(4000) < 0.6)
    curves = precision_curves(predicted(np.eye(3)[answers] * leads[:, None]), table(answers * ~wrong, 3))
    needed = confidence_needed(curves, 0.95, 3)
    assert needed[0] == needed[1] < 0.97 and 0.99 < needed[2] < 0.997


@pytest.mark.parametrize("several", [False, True])
def test_a_recall_is_delivered(topics, several):
    texts, labels = topics(5000, 5, clarity=0.1)
    classifier = fit(texts[:2000], [[label] if several else label for label in labels[:2000]])
    own = [text for text, label in zip(texts[2000:], labels[2000:], strict=True) if label == "topic 1"]
    plain, asked = (
        [("topic 1" in answer) for answer in classifier.predict(own, recall=r)] for r in (None, {"topic 1": 0.9})
    )
    assert np.mean(plain) < 0.8 and 0.87 < np.mean(asked) < 0.96


def test_balance_raises_macro_f1(topics):
    texts, labels = map(np.array, topics(12000, 4, clarity=0.06))
    rows = np.flatnonzero((labels == "topic 0") | (np.arange(12000) % 12 == 0))
    plain, balanced = (
        TextClassifier("svm", w).fit(texts[rows[:1500]], labels[rows[:1500]]) for w in (None, "balanced")
    )
    scores = [
        f1_score(labels[rows[1500:]], one.predict(texts[rows[1500:]]), average="macro") for one in (plain, balanced)
    ]
    assert scores[1] > scores[0]


def test_balance_gives_a_hard_label_a_lower_threshold(predicted, table):
    random = np.random.default_rng(0)
    chances = random.random((5000, 2)) ** [1, 3] * [1, 0.25]
    given = (
        predicted(np.log(chances / (1 - chances)), 0.5),
        table(random.random(chances.shape) < chances),
        np.ones(5000),
    )
    assert tune_thresholds(*given, balanced=True)[1] < 0.2 < 0.25 < tune_thresholds(*given)[1]


def test_probabilities_of_several_labels_are_calibrated_where_labels_are_given(table):
    random = np.random.default_rng(0)
    scores = random.normal(-3, 3, (6000, 8)).astype(np.float32)
    truth = random.random(scores.shape) < 1 / (1 + np.exp(-np.minimum(scores, 0.3 * scores)))  # flatter at the top
    member = JuryMember(SVM(), Preprocessing(), False, 1, scores=scores)
    predictions = weigh_members([member], Dataset.of([""] * 6000, truth), Jury(["svm"]), False)[1].predictions
    assert Evaluation(predictions, table(truth)).reliability.error < 0.03


def test_a_model_no_better_than_chance_says_so(topics, caplog):
    texts, labels = topics(300, 3)
    fit(texts, labels)
    assert "no better" not in caplog.text
    fit(["the same words"] * 150 + ["other words"] * 150, labels, groups=np.arange(300) // 150)
    assert "no better than always giving the commonest class" in caplog.text
