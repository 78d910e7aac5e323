from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from textjury.evaluation import ranking
from textjury.evaluation.metrics import Evaluation, Reliability


def answers(multilabel):
    random = np.random.default_rng(0)
    if multilabel:
        truth = random.random((300, 6)) < 0.3
        return truth, truth ^ (random.random(truth.shape) < 0.1)
    truth = random.choice([0, 1, 2, 5], 300)  # 3 never occurs, 4 only as an answer, 5 is never answered
    return truth, np.where((random.random(300) < 0.3) | (truth == 5), random.choice([0, 1, 4], 300), truth)


@pytest.fixture
def evaluated(predicted, table):
    def evaluated(truth, chosen):
        if chosen.ndim == 2:
            return Evaluation(predicted(chosen - 0.5, 0.5), table(truth))
        return Evaluation(predicted(np.eye(6)[chosen]), table(truth, 6))

    return evaluated


@pytest.mark.parametrize("multilabel", [False, True])
def test_scores_match_scikit_learn(evaluated, multilabel):
    truth, chosen = answers(multilabel)
    scores = evaluated(truth, chosen).scores
    expected = metrics.precision_recall_fscore_support(truth, chosen, labels=range(6), average=None, zero_division=0)
    np.testing.assert_allclose([scores.precision, scores.recall, scores.f1, scores.support], expected)
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="macro"))
    assert scores.micro_f1 == pytest.approx(metrics.f1_score(truth, chosen, average="micro"))
    assert evaluated(truth, chosen).right.mean() == pytest.approx(metrics.accuracy_score(truth, chosen))


def test_confusions_match_scikit_learn(evaluated):
    truth, chosen = answers(False)
    expected = metrics.confusion_matrix(truth, chosen, labels=range(6))
    np.fill_diagonal(expected, 0)
    given, instead, counts = evaluated(truth, chosen).confusions.T
    assert expected[given, instead].tolist() == counts.tolist() == sorted(expected[expected > 0], reverse=True)
    assert evaluated(truth, truth).confusions.shape == (0, 3)


def test_multilabel_confusions_pair_a_miss_with_a_false_alarm(evaluated):
    truth = np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]], bool)
    chosen = np.array([[0, 1, 1], [0, 1, 1], [0, 0, 0]], bool)
    assert evaluated(truth, chosen).confusions.tolist() == [[0, 2, 2], [0, 1, 1]]


@pytest.mark.parametrize("length", [6, 3])
def test_ranking_figures_match_scikit_learn_with_ties_and_short_lists(predicted, table, length):
    random, truth = np.random.default_rng(0), answers(True)[0]
    predictions = predicted(np.round(truth + random.normal(size=truth.shape), 1), 0.9).shortened(length)
    figures, scores = Evaluation(predictions, table(truth)).figures(), predictions.all_probabilities()
    assert np.count_nonzero(scores) == 300 * length
    assert figures["average_precision"] == pytest.approx(metrics.average_precision_score(truth, scores))
    assert figures["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))


def test_precision_and_recall_at_k(predicted, table):
    evaluation = Evaluation(predicted([[3, 2, 1, 0], [0, 1, 2, 3]], 0.5), table([[1, 0, 1, 1], [0, 0, 1, 0]]))
    one, three = evaluation.at_k()
    assert one == pytest.approx({"k": 1, "precision": 1 / 2, "recall": 1 / 6})
    assert three == pytest.approx({"k": 3, "precision": 1 / 2, "recall": 5 / 6})


def test_true_ranks_are_those_of_a_stable_sort(monkeypatch):
    monkeypatch.setattr(ranking, "_CELLS", 100)
    true = answers(True)[0]
    probabilities = np.random.default_rng(0).random(true.shape).round(1)
    texts, ranks = ranking.true_ranks(probabilities, true, 2)
    assert np.array_equal(texts, true.nonzero()[0])
    assert np.array_equal(ranks, (-probabilities).argsort(1, "stable").argsort(1)[true])


def test_reliability_matches_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = np.append(random.uniform(0.4, 1, 500), [0, 1])
    came_true = random.random(502) < probabilities**2
    reliability = Reliability.of(probabilities, came_true)
    expected = calibration_curve(came_true, probabilities, n_bins=15, strategy="uniform")
    np.testing.assert_allclose([reliability.observed, reliability.claimed], expected)


def test_calibration_error_weighs_bins_by_their_size():
    reliability = Reliability.of(np.array([0.9, 0.9, 0.9, 0.5]), np.array([True, True, True, False]))
    assert reliability.error == pytest.approx((3 * 0.1 + 0.5) / 4)


def test_unseen_labels_count_as_errors(predicted, table):
    predictions = predicted([[-2], [2], [2], [1]], classes=("a", "b"))
    evaluation = Evaluation(predictions, table([0, 1, 2, 2], 3), ["new"])
    figures = evaluation.figures()
    assert (figures["n"], figures["accuracy"], figures["unseen_rows"]) == (4, 0.5, 2)
    assert figures["confusions"] == [{"label": "new", "predicted": "b", "count": 2}]
    some, none = (replace(predictions.rule, confidence_needed=np.full(3, needed)) for needed in (0.8, 0.9))
    assert evaluation.abstention(some) == {"precision": 2 / 3, "coverage": 0.75}
    assert evaluation.abstention(none) == {"precision": None, "coverage": 0}


def test_a_missed_label_is_inexact_but_sound(predicted, table):
    logits = np.array([[3, -3], [3, -3], [3, 3], [-3, -3]], np.float32)
    predictions = predicted(logits, 0.5)
    truth = np.array([[1, 0, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]], bool)
    evaluation = Evaluation(predictions, table(truth), ["new"])
    assert evaluation.right.tolist() == [True, False, False, False]
    assert evaluation.sound.tolist() == [True, True, False, False]
    assert evaluation.figures()["micro_f1"] == pytest.approx(2 * 3 / (5 + 4))
