import numpy as np
import pytest
from scipy.stats import binomtest

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.report.intervals import f1_estimates
from textjury.training.scores import wilson


@pytest.mark.parametrize(("right", "rows"), [(0, 5), (43, 50), (50, 50)])
def test_wilson_agrees_with_scipy(right, rows):
    assert wilson(right / rows, rows)[1:] == pytest.approx(
        binomtest(right, rows).proportion_ci(method="wilson"), abs=1e-4
    )


@pytest.mark.parametrize("rows", [300, 5000])
def test_the_interval_of_macro_f1_is_as_wide_as_fresh_samples_vary(predicted, table, rows):
    random = np.random.default_rng(0)

    def sample():
        truth = random.choice(3, rows, p=[0.8, 0.15, 0.05])
        logits = random.normal(size=(rows, 3)) + 2 * np.eye(3)[truth]
        return Evaluation(predicted(logits), table(truth, 3))

    value, low, high = f1_estimates(sample())["macro_f1"]
    assert low < value < high
    assert high - low == pytest.approx(2 * 1.96 * np.std([sample().scores.macro_f1 for _ in range(200)]), rel=0.25)
