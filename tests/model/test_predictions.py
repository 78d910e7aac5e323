from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

LOGITS = np.array([[2, 1, -3], [-4, -1, -2], [-1, 3, -2]], np.float32)


@pytest.mark.parametrize(("at_least_one", "second"), [(True, [0, 1, 0]), (False, [0, 0, 0])])
def test_only_a_text_below_every_threshold_gets_its_likeliest_label(predicted, at_least_one, second):
    chosen = predicted(LOGITS, [0.2, 0.99, 0.5], at_least_one).chosen
    assert chosen.tolist() == [[1, 0, 0], second, [1, 0, 0]]


def test_one_score_gives_both_classes_their_probabilities_however_extreme(predicted):
    logits = np.array([[-1e30], [-2], [0], [30], [1e30]], np.float32)
    expected = expit(logits.astype(np.float64) * (-1, 1))
    np.testing.assert_allclose(predicted(logits).probabilities, expected, rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("thresholds", [None, 0.9])
def test_a_short_list_keeps_the_answers_and_their_probabilities(predicted, thresholds):
    whole = predicted(np.random.default_rng(0).normal(size=(50, 40)), thresholds)
    short = whole.shortened(8)
    assert short.logits.shape == (50, 8) and short.labels() == whole.labels()
    for kept, expected in zip(short.top(5), whole.top(5), strict=True):
        np.testing.assert_allclose(kept, expected, rtol=1e-5)
    assert thresholds or np.allclose(short.all_probabilities().sum(axis=1), 1)


@pytest.mark.parametrize(
    ("thresholds", "own", "expected"),
    [
        (None, [np.nan, np.nan, 0.1], [0, 2, 1]),  # a low threshold goes before a likelier class
        (None, [np.nan, 0.9, np.nan], [0, 2, 1]),  # and a high one holds its class back
        (0.5, [np.nan, 0.9, np.nan], [[0], [2], [1]]),
    ],
)
def test_a_threshold_of_the_callers_decides_its_class_both_ways(predicted, thresholds, own, expected):
    plain = predicted(LOGITS, thresholds, at_least_one=True)
    assert replace(plain, rule=replace(plain.rule, chosen_thresholds=np.array(own))).labels() == expected
