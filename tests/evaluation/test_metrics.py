import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from textjury.evaluation.metrics import ClassScores, Evaluation, Reliability, confusions, is_right
from textjury.model.predictions import Rule, Verdicts


def answers(multilabel):
    random = np.random.default_rng(0)
    if multilabel:
        truth = random.random((300, 6)) < 0.3
        return truth, truth ^ (random.random(truth.shape) < 0.1)
    truth = random.choice([0, 1, 2, 5], 300)  # 3 never occurs, 4 only as an answer, 5 is never answered
    return truth, np.where((random.random(300) < 0.3) | (truth == 5), random.choice([0, 1, 4], 300), truth)


@pytest.mark.parametrize("multilabel", [False, True])
def test_scores_match_scikit_learn(multilabel):
    truth, chosen = answers(multilabel)
    scores = ClassScores.of(truth, chosen, 6)
    expected = metrics.precision_recall_fscore_support(truth, chosen, labels=range(6), zero_division=0)
    np.testing.assert_allclose([scores.precision, scores.recall, scores.f1, scores.support], expected)
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="micro"))
    assert is_right(truth, chosen).mean() == pytest.approx(metrics.accuracy_score(truth, chosen))


def test_confusions_match_scikit_learn():
    truth, chosen = answers(False)
    expected = metrics.confusion_matrix(truth, chosen, labels=range(6))
    np.fill_diagonal(expected, 0)
    given, instead, counts = confusions(truth, chosen).T
    assert expected[given, instead].tolist() == counts.tolist() == sorted(expected[expected > 0], reverse=True)
    assert confusions(truth, truth).shape == (0, 3)


def test_multilabel_confusions_pair_a_miss_with_a_false_alarm():
    truth = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]], bool)
    chosen = np.array([[0, 1, 1], [0, 1, 1], [0, 0, 0]], bool)
    assert confusions(truth, chosen).tolist() == [[0, 2, 2], [0, 1, 1]]


def test_reliability_matches_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = np.append(random.uniform(0.4, 1, 500), [0, 1])
    came_true = random.random(502) < probabilities**2
    reliability = Reliability.of(probabilities, came_true)
    expected = calibration_curve(came_true, probabilities, n_bins=15)
    np.testing.assert_allclose([reliability.observed, reliability.claimed], expected)


def test_calibration_error_weighs_bins_by_their_size():
    reliability = Reliability.of(np.array([0.9, 0.9, 0.9, 0.5]), np.array([True, True, True, False]))
    assert reliability.error == pytest.approx((3 * 0.1 + 0.5) / 4)


def test_unseen_labels_count_as_errors():
    verdicts = Verdicts(np.array([[-2], [2], [2], [2]], np.float32), np.ones(4, bool), Rule())
    evaluation = Evaluation(verdicts, np.array([0, 1, 2, 2]), ("a", "b"), ["new"])
    figures = evaluation.figures()
    assert (figures["n"], figures["accuracy"], figures["unseen_rows"]) == (4, 0.5, 2)
    assert figures["confusions"] == [{"label": "new", "predicted": "b", "count": 2}]
    assert evaluation.abstention(np.array([1, 1, 1, 0], bool)) == {"precision": 2 / 3, "coverage": 0.75}
    assert evaluation.abstention(np.zeros(4, bool)) == {"precision": None, "coverage": 0}


def test_a_missed_label_is_inexact_but_sound():
    logits = np.array([[3, -3], [3, -3], [3, 3], [-3, -3]], np.float32)
    verdicts = Verdicts(logits, np.ones(4, bool), Rule(np.full(2, 0.5), at_least_one=False))
    truth = np.array([[1, 0, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]], bool)
    evaluation = Evaluation(verdicts, truth, ("a", "b"), ["new"])
    assert evaluation.right.tolist() == [True, False, False, False]
    assert evaluation.sound.tolist() == [True, True, False, False]
    assert evaluation.figures()["micro_f1"] == pytest.approx(2 * 3 / (5 + 4))
