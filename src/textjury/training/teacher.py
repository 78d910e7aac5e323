"""Guessing the labels of many texts from those of a few.

First, SVMs and discriminants that were fitted on the labelled rows vote. Then, twice, each text hears what its
neighbours and the other users of its words now believe, and these two join the vote. Which evidence helps differs
from one data set to the next, so all is also done without each third of the labels, and those weigh the votes.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.sparse
from scipy.special import expit, softmax

from textjury.methods.base import Task
from textjury.methods.discriminant import fit_discriminant, names_tell
from textjury.methods.linear.svm import SVM
from textjury.methods.vote import fit_vote, spread
from textjury.training.views import Views

_SVMS = SVM(), SVM(analyzer="char", c=0.4, smoothing=1)
_ENCODER_PRIOR = 2.0
_FOLDS, _ROUNDS = 3, 2
_ROUND_PRIORS = np.array([2.0, 1.0, 1.0])  # of the first vote, the neighbours and the words
_PRIORS_BY_MEANING = np.array([1.0, 3.0, 0.5])
_FEWEST_TO_WEIGH = 10  # held-out rows
_UNMEASURED_SPREAD = 2.5  # of the log-odds, when there are fewer
_NEIGHBOURS_SHARE, _STEPS = 0.8, 8
_NEVER = -30.0  # the log-odds of a class that has no row
_SCALINGS = 8


class Teacher:
    """`task` has a column for each class, even for two, and its last rows are the classes' names."""

    def __init__(self, task: Task, views: Views) -> None:
        self._task, self._views, self._neighbours = task, views, views.neighbours
        self._svms = [svm.adapt(task) for svm in _SVMS]
        self._names = np.arange(len(task.corpus) - task.targets.outputs, len(task.corpus))
        self._usage = views.words.sum(axis=0) + 1
        self._own_share = views.words.power(2) @ (1 / self._usage)

    def guess(self, rows: np.ndarray, shares: np.ndarray, report: Callable[[float], None]) -> np.ndarray:
        """Log-odds [texts, classes], from the labels of `rows` alone."""
        targets, meaning = self._task.targets, self._views.meaning
        telling = names_tell(meaning[rows] @ meaning[self._names].T, targets.positives[rows])
        named = self._names if telling else rows[:0]
        known, held_out = self._splits(rows, named)

        svms, scores = [svm.learner(self._task) for svm in self._svms], list[list[np.ndarray]]()
        for svm in svms if sum(map(len, held_out)) else ():
            svm.validate(list(zip(known, held_out, strict=False)))
        for own in known:
            report(len(scores) / len(known) / (_ROUNDS + 1))
            scores.append([svm.fit(own, np.arange(len(meaning))) for svm in svms] + self._discriminants(own))
        # With no rows to weigh on, little more than the classes' names is known, and only their meaning carries far.
        by_meaning = bool(self._views.encoded) and not held_out
        of_encoders = [_ENCODER_PRIOR * (2**n if by_meaning else 1) for n in range(len(self._views.encoded))]
        logits = first = self._vote(scores, held_out, np.array([1.0] * (len(svms) + 1) + of_encoders))

        for done in range(1, _ROUNDS + 1):
            scores = []
            for own, start, latest in zip(known, first, logits, strict=True):
                report((done + len(scores) / len(known)) / (_ROUNDS + 1))
                beliefs = self._beliefs(latest, own, shares)
                scores.append([start, self._of_neighbours(beliefs, own), self._of_words(beliefs)])
            logits = self._vote(scores, held_out, _PRIORS_BY_MEANING if by_meaning else _ROUND_PRIORS)
        return logits[-1] + self._unseen(known[-1])

    def _splits(self, rows: np.ndarray, named: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The rows that each run knows, all of them in the last, and the rows that the other runs are judged on."""
        positives = self._task.targets.positives
        classes = positives[rows].argmax(axis=1)
        order = rows[np.lexsort((np.random.default_rng(self._task.seed).random(len(rows)), classes))]
        known, held_out = [], []
        for own in (order[fold::_FOLDS] for fold in range(_FOLDS)):
            known.append(np.append(np.setdiff1d(rows, own), named))
            held_out.append(own[positives[own] @ self._unseen(np.setdiff1d(rows, own)) == 0])
        if sum(map(len, held_out)) < _FEWEST_TO_WEIGH:
            known, held_out = [], []
        return [*known, np.append(rows, named)], held_out

    def _vote(self, scores: list[list[np.ndarray]], held_out: Sequence[np.ndarray], priors: np.ndarray) -> np.ndarray:
        """[runs, texts, classes], from each run's voters."""
        targets = self._task.targets
        if held_out:
            judged = np.hstack([[own[rows] for own in run] for run, rows in zip(scores, held_out, strict=False)])
            weights, bias = fit_vote(judged, targets, np.concatenate(held_out), priors, biased=False)
        else:
            spreads = [spread(own, targets.softmax) for own in scores[-1]]
            weights, bias = _UNMEASURED_SPREAD * priors / priors.sum() / spreads, np.zeros(1)
        weights, bias = weights.astype(np.float32), bias.astype(np.float32)
        return np.stack([sum(map(np.multiply, weights, run, strict=True), bias) for run in scores])

    def _discriminants(self, rows: np.ndarray) -> list[np.ndarray]:
        views = [self._views.topics, *self._views.encoded]
        fits = (fit_discriminant(view[rows], self._task.targets, rows) for view in views)
        return [view @ weights + bias for view, (weights, bias) in zip(views, fits, strict=True)]

    def _unseen(self, rows: np.ndarray) -> np.ndarray:
        return np.float32(_NEVER) * (self._task.targets.positives[rows].sum(axis=0) == 0)

    def _beliefs(self, logits: np.ndarray, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Probabilities. They are scaled towards the classes' shares, or the common ones would grow with each round."""
        targets, unseen = self._task.targets, self._unseen(rows)
        logits = np.maximum(logits + unseen - logits.max(axis=1, keepdims=True) * targets.softmax, _NEVER)
        beliefs = softmax(logits, axis=1) if targets.softmax else expit(logits)
        for _ in range(_SCALINGS if targets.softmax else 0):
            beliefs *= np.where(unseen, 1, shares / beliefs.mean(axis=0)).astype(np.float32)
            beliefs /= beliefs.sum(axis=1, keepdims=True)
        beliefs[rows] = targets.dense(rows)
        return beliefs

    def _of_neighbours(self, beliefs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Label propagation, with the labelled rows held fixed."""
        smooth, kept = beliefs, (1 - _NEIGHBOURS_SHARE) * beliefs
        for _ in range(_STEPS):
            smooth = _NEIGHBOURS_SHARE * (self._neighbours @ smooth) + kept
            smooth[rows] = beliefs[rows]
        return np.log(smooth + 0.02 / smooth.shape[1])

    def _of_words(self, beliefs: np.ndarray) -> np.ndarray:
        """Each word gets the mean belief of its texts, and each text that of its words, less its own part in them."""
        words, common = self._views.words, beliefs.mean(axis=0)
        unusual = beliefs - common
        heard = words @ (words.T @ unusual / self._usage[:, None]) - self._own_share[:, None] * unusual
        return heard / np.sqrt(common + 1e-6)


def class_shares(truth: scipy.sparse.csr_array) -> np.ndarray:
    """As counted, but shrunk towards equal ones as far as chance explains the differences (James and Stein)."""
    counts = truth.sum(axis=0) + 0.5
    excess = counts - counts.mean()
    trust = max(0, 1 - (len(counts) - 1) * counts.mean() / max(excess @ excess, 1e-9))
    return (counts.mean() + trust * excess) / counts.sum()


def decide(logits: np.ndarray, truth: scipy.sparse.csr_array, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """1 for each text's labels, and how far the text is from getting others. `truth` is the labelled rows'."""
    answers = np.zeros(logits.shape, np.int8)
    if np.diff(truth.indptr).all():
        answers[np.arange(len(logits)), logits.argmax(axis=1)] = 1
    if not multilabel:
        return answers, np.diff(np.partition(logits, -2, axis=1)[:, -2:]).ravel()
    # Rare labels would seldom pass even odds, so each goes to its own share of the texts.
    counts = (truth.mean(axis=0) * len(logits)).round().astype(int).clip(0, len(logits) - 1)
    cuts = np.sort(logits, axis=0)[-1 - counts, np.arange(len(counts))]
    answers[logits > cuts] = 1
    return answers, np.abs(logits - cuts).min(axis=1)
