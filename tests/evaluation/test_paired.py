import numpy as np
import pytest

from textjury import Comparison
from textjury.evaluation.metrics import Evaluation


@pytest.fixture
def compared(predicted, table):
    def compared(truth, old, new, groups=None):
        classes = max(*truth, *old, *new, 1) + 1
        both = (Evaluation(predicted(np.eye(classes)[answers]), table(truth, classes)) for answers in (old, new))
        return Comparison.of(*both, groups)

    return compared


@pytest.mark.parametrize(
    ("fixed", "broken", "verdict"), [(0, 0, "unclear"), (5, 0, "unclear"), (6, 0, "better"), (10, 25, "worse")]
)
def test_accuracy_gets_the_interval_of_bonett_and_price(compared, fixed, broken, verdict):
    rest = 200 - fixed - broken
    found = compared([0] * 200, [1] * fixed + [0] * (broken + rest), [0] * fixed + [1] * broken + [0] * rest)
    won, lost = (fixed + 1) / 202, (broken + 1) / 202
    reach = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / 202)
    assert found.interval == pytest.approx((won - lost - reach, won - lost + reach))
    assert (found.fixed, found.broken, found.verdict) == (fixed, broken, verdict)
    assert (found.p_value < 0.05) == (verdict != "unclear")


def test_a_group_is_one_piece_of_evidence(compared):
    rows = [0] * 200, [1] * 20 + [0] * 180, [0] * 200
    assert compared(*rows).verdict == "better" and compared(*rows, np.arange(200) // 20).verdict == "unclear"


def test_the_interval_of_micro_f1_is_as_wide_as_fresh_samples_vary(predicted, table):
    random = np.random.default_rng(0)

    def sample():
        truth = random.random((300, 4)) < 0.3
        shared = 2 * truth - 1 + random.normal(size=truth.shape)
        noisy = (shared + noise * random.normal(size=truth.shape) for noise in (1, 0.3))
        return [Evaluation(predicted(logits, 0.5), table(truth)) for logits in noisy]

    gaps = [new.scores.micro_f1 - old.scores.micro_f1 for old, new in (sample() for _ in range(150))]
    assert np.diff(Comparison.of(*sample()).interval) == pytest.approx(2 * 1.96 * np.std(gaps), rel=0.2)


def test_a_better_model_can_be_clearly_worse_on_a_class(compared):
    truth = np.repeat(np.arange(5), [200, 30, 30, 200, 200])
    old, new = truth.copy(), truth.copy()
    old[:100], new[200:225], new[230] = 3, 4, 0
    found = compared(truth, old, new)
    changes = {change.label: change for change in found.worse_classes}
    assert found.verdict == "better" and changes.keys() == {1, 2, 4} and changes[1].clear and not changes[2].clear
    assert (changes[1].rows, changes[1].old_f1, changes[1].new_f1) == (30, 1, pytest.approx(10 / 35))
