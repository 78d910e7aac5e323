"""Turning unlabelled texts into rows to train on.

Every fit of the members gets guesses of its own, made without the labels of the rows that this fit will be judged on.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textjury.methods.encoder import Encoder
from textjury.model.predictions import Predictions
from textjury.runtime.tasks import Progress
from textjury.training.dataset import Dataset, Role
from textjury.training.members import JuryMember

_FEWEST_TEXTS = 10

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Lessons:
    dataset: Dataset  # the labelled rows, then the guesses for each fit
    turns: np.ndarray  # the fit that each row is for, or -1 for all of them


def teach(
    everything: Dataset,
    labelled: Dataset,
    folds: Sequence[np.ndarray],
    encoders: Sequence[Encoder],
    seed: int,
    n_jobs: int | None,
    device: str,
    progress: Progress | None,
) -> Lessons | None:
    """None if there is nothing to learn from."""
    if not len(unlabelled := everything.rows(Role.UNLABELLED)):
        return None
    from textjury.training.guessing import guess_labels  # these need scikit-learn, which is slow to import
    from textjury.training.pool import MOST_CLASSES, new_texts

    if len(labelled.labels.classes) > MOST_CLASSES:
        log.warning("The unlabelled texts are not used: labels are guessed for up to %s classes.", f"{MOST_CLASSES:,}")
        return None
    texts = [everything.texts[row] for row in unlabelled.tolist()]
    known = [everything.texts[row] for row in np.flatnonzero(everything.roles != Role.UNLABELLED).tolist()]
    if len(texts := [texts[row] for row in new_texts(texts, known, seed)]) < _FEWEST_TEXTS:
        log.warning("The unlabelled texts are not used: fewer than %d differ from the labelled ones.", _FEWEST_TEXTS)
        return None
    guesses = guess_labels(labelled, texts, folds, encoders, seed, n_jobs, device, progress or (lambda *_: None))
    turns = np.repeat(np.arange(-1, len(guesses)), [len(labelled), *map(len, guesses)])
    return Lessons(sum(guesses, labelled), turns)


def pupils_among(members: Sequence[JuryMember]) -> list[JuryMember]:
    """Encoders would take minutes to learn their own guesses back, so they do only if no other member can."""
    return [member for member in members if not isinstance(member.method, Encoder)] or list(members)


def helped(before: Predictions, after: Predictions, held_out: Dataset) -> bool:
    """By the squared error of the probabilities, which needs far fewer rows than accuracy to tell two models apart."""

    def error(own: Predictions) -> float:
        truth = own.by_column(held_out.truth)
        return float(held_out.weights @ (own.probabilities * (own.probabilities - 2 * truth)).sum(axis=1))

    if worse := error(after) > error(before):
        log.warning("The unlabelled texts are not used: the model did better on held-out rows without them.")
    return not worse
