import numpy as np
import pytest
from scipy.special import expit

from textjury.model.predictions import Rule, Verdicts

LOGITS = np.array([[2, 1, -3], [-4, -1, -2], [-1, 3, -2]], np.float32)


def verdicts(logits, rule):
    return Verdicts(logits, np.ones(len(logits), bool), rule)


@pytest.mark.parametrize(("at_least_one", "second"), [(True, [0, 1, 0]), (False, [0, 0, 0])])
def test_only_a_text_below_every_threshold_gets_its_likeliest_label(at_least_one, second):
    chosen = verdicts(LOGITS, Rule(np.array([0.2, 0.99, 0.5]), at_least_one)).chosen
    assert chosen.tolist() == [[1, 0, 0], second, [1, 0, 0]]


def test_one_score_gives_both_classes_their_probabilities_however_extreme():
    logits = np.array([[-1e30], [-2], [0], [30], [1e30]], np.float32)
    expected = expit(logits.astype(np.float64) * (-1, 1))
    np.testing.assert_allclose(verdicts(logits, Rule()).probabilities, expected, rtol=1e-12, atol=1e-300)
