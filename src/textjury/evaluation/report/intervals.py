"""How far the headline figures might move on another sample of as many texts (95% intervals)."""

import numpy as np
import scipy.sparse

from textjury.evaluation.metrics import Evaluation, Reliability
from textjury.training.scores import ClassScores, Estimate, Z, wilson

_RESAMPLES = 300
_MOST_BLOCKS = 2_000  # larger samples are redrawn in blocks of rows, so that the cost stays flat


def f1_estimates(evaluation: Evaluation) -> dict[str, Estimate]:
    """`micro_f1` and `macro_f1`: Wilson's interval, for as many trials as would give the bootstrap's variance."""
    rows = len(evaluation.right)
    random, count = np.random.default_rng(0), min(rows, _MOST_BLOCKS)
    blocks = scipy.sparse.csr_array((np.ones(rows), (random.permutation(rows) % count, np.arange(rows))))

    truth, chosen = evaluation.truth, evaluation.answers
    draws = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    tables = [(blocks @ table[:, evaluation.scores.present]).T for table in (truth * chosen, truth, chosen)]
    redrawn = (ClassScores(*(table @ draw for table in tables)) for draw in draws)
    resamples = [{"micro_f1": scores.micro_f1, "macro_f1": scores.macro_f1} for scores in redrawn]

    def estimate(name: str) -> Estimate:
        value, variance = getattr(evaluation.scores, name), np.var([scores[name] for scores in resamples])
        return wilson(value, value * (1 - value) / variance if variance > 1e-12 and 0 < value < 1 else rows)

    return {name: estimate(name) for name in ("micro_f1", "macro_f1")}


def calibration_estimate(reliability: Reliability) -> Estimate:
    """A normal interval, from the chance variation of each bin's share of right answers."""
    counts, observed = reliability.counts, (reliability.observed * reliability.counts + 1) / (reliability.counts + 2)
    reach = Z * np.sqrt(counts @ (observed * (1 - observed))) / max(counts.sum(), 1)
    return Estimate(reliability.error, max(reliability.error - reach, 0), min(reliability.error + reach, 1))
