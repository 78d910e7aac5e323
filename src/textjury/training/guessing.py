"""Guessing the labels of unlabelled texts, once for each fit of the members."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from textjury.methods.encoder import Encoder
from textjury.runtime.tasks import Progress
from textjury.runtime.threads import map_in_threads, thread_count
from textjury.training.dataset import Dataset, Role
from textjury.training.pool import Pool
from textjury.training.teacher import class_shares, decide

_SUREST_SHARE = 0.85  # of guesses from words alone. An encoder's doubtful ones still teach more than they mislead.
_WEIGHT = 0.3  # of a guess, against a label
_MOST_REBALANCING = 3.0
_TEXTS_FOR_FOLDS = 25_000  # together. A fit that only measures need not have them all.


def guess_labels(
    labelled: Dataset,
    texts: Sequence[str],
    folds: Sequence[np.ndarray],
    encoders: Sequence[Encoder],
    seed: int,
    n_jobs: int | None,
    device: str,
    progress: Progress,
) -> list[Dataset]:
    """Rows that were guessed without each fold, and last those guessed with every label."""
    done, kept = np.zeros(len(folds) + 1), 1.0 if encoders else _SUREST_SHARE

    def guess(turn: int) -> Dataset:
        def report(fraction: float) -> None:
            done[turn] = fraction
            progress("guessing labels", float(done.mean()), "")

        assert pool.teacher
        known = np.flatnonzero(~np.isin(pool.rows, folds[turn] if turn < len(folds) else ()))
        own = labelled.take(pool.rows[known])
        shares = class_shares(own.known_truth[own.roles == Role.CROSS_VALIDATED])
        logits = pool.teacher.guess(known, shares, report)[pool.unlabelled]
        report(1)
        most = _TEXTS_FOR_FOLDS // min(len(folds), 5) if turn < len(folds) else None
        return _surest(texts, logits[:most], own, shares, kept)

    with threadpool_limits(1):  # so that sums have one order, whatever the number of cores
        pool = Pool.of(labelled, texts, encoders, seed, thread_count(n_jobs), device, progress)
        return map_in_threads(guess, range(len(done)), n_jobs)


def _surest(texts: Sequence[str], logits: np.ndarray, known: Dataset, shares: np.ndarray, share: float) -> Dataset:
    """The surest guesses of each class, weighted so that the classes count as they do among the labelled rows."""
    truth, likeliest = known.known_truth, logits.argmax(axis=1)
    answers, sureness = decide(logits, truth, known.labels.multilabel)
    order, sizes = np.lexsort((-sureness, likeliest)), np.bincount(likeliest, minlength=len(shares))
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    kept = np.sort(order[ranks < share * sizes[likeliest[order]]])

    by_class = _WEIGHT * (known.weights @ truth + 1e-6) / (truth.sum(axis=0) + 1e-6)  # the user's weights
    if not known.labels.multilabel:
        by_class *= (shares * len(logits) / sizes.clip(1)).clip(1 / _MOST_REBALANCING, _MOST_REBALANCING)
    weights, roles = by_class[likeliest[kept]].astype(np.float32), np.full(len(kept), Role.TRAINING, np.int8)
    return Dataset([texts[row] for row in kept], known.labels, scipy.sparse.csr_array(answers[kept]), roles, weights)
