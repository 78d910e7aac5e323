"""Predicting each row with a model that never saw it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from textjury.model import storage
from textjury.model.inputs import check_seed
from textjury.model.metadata import Settings
from textjury.model.predictions import Predictions
from textjury.runtime.errors import InputError
from textjury.runtime.tasks import Progress, run_tasks
from textjury.spec.jury import ModelSpec
from textjury.spec.presets import juries_for
from textjury.training.dataset import Dataset, Role
from textjury.training.folds import assign_folds, row_groups
from textjury.training.members import members_of
from textjury.training.train import fit

_BATCH_CELLS = 2**22  # rows x columns that are predicted at once


@dataclass(frozen=True)
class Fold[Result]:
    results: list[Result]  # one for each batch of held-out rows
    train_seconds: float
    texts_per_second: float
    bytes: int  # of the model's file, if it was measured


def tokenized_dataset(
    texts: Any,
    labels: Any,
    class_weight: Any,
    weights: Any,
    groups: Any,
    times: Any,
    validation: Any,
    n_jobs: int | None,
) -> Dataset:
    """Tokenized once, for all folds and models."""
    return Dataset.of(
        texts,
        labels,
        class_weight=class_weight,
        sample_weight=weights,
        groups=groups,
        times=times,
        validation=validation,
    ).tokenized(True, n_jobs)


def cross_validation_folds(dataset: Dataset, folds: int, seed: int) -> list[np.ndarray]:
    """The rows of each fold that leaves something to learn from. With times, the latest come first."""
    if not isinstance(folds, Integral) or not 2 <= folds <= 100:
        raise InputError(f"folds must be a whole number from 2 to 100, not {folds!r}")
    check_seed(seed)
    assert dataset.corpus is not None
    assigned, lengths = assign_folds(dataset, row_groups(dataset), folds, seed), dataset.corpus.lengths

    def can_learn_without(fold: int) -> bool:
        kept = (assigned != fold) & (dataset.weights > 0) & (dataset.roles <= Role.TRAINING)
        classes = np.count_nonzero(dataset.truth[kept].sum(axis=0))
        return classes >= (1 if dataset.labels.multilabel else 2) and bool(lengths[kept].any())

    found = [np.flatnonzero(assigned == fold) for fold in np.unique(assigned) if fold >= 0 and can_learn_without(fold)]
    if not found:
        raise InputError("there are too few different texts to hold any out: give at least two for each class")
    return found


def cross_validate[Result](
    dataset: Dataset,
    folds: list[np.ndarray],
    model: ModelSpec,
    read: Callable[[Predictions, np.ndarray], Result],
    *,
    name: str,
    measure: bool = False,
    seed: int,
    n_jobs: int | None,
    device: str,
    progress: Progress | None,
) -> list[Fold[Result]]:
    """Keep `read(predictions, rows)` for each batch of each fold's rows. `read` must pickle, to reach a cluster.

    To `measure`, folds on this machine do not overlap, so that their times are those of an ordinary training.
    """
    juries, done = juries_for(model, dataset.known_truth.sum(axis=0), dataset.labels.multilabel), dict[str, float]()
    members = [member for jury in juries for member in members_of(jury)]

    def overall(task: str, fraction: float, note: str) -> None:
        done[task] = fraction
        if progress:
            progress(name, min(sum(done.copy().values()) / len(members) / len(folds), 1), "")

    settings = Settings(model, int(seed), "balanced" if dataset.balanced else None, None)
    run = partial(_fold, replace(dataset, corpus=None), settings, read, measure, device)
    in_turn = measure or any(member.method.parallel for member in members)
    return run_tasks([partial(run, rows) for rows in folds], n_jobs, overall, in_turn=in_turn)


def _fold[Result](
    dataset: Dataset,
    settings: Settings,
    read: Callable[[Predictions, np.ndarray], Result],
    measure: bool,
    device: str,
    rows: np.ndarray,
    threads: int,
    progress: Progress,
) -> Fold[Result]:
    start, others = time.perf_counter(), dataset.take(np.setdiff1d(np.arange(len(dataset)), rows))
    model = fit(others, settings, threads, device, lambda member, *state: progress(f"{rows[0]} {member}", *state))
    train_seconds, predicting, results = time.perf_counter() - start, 0.0, []
    for batch in np.array_split(
        rows, len(rows) * (100 if model.shortlists else len(model.classes)) // _BATCH_CELLS + 1
    ):
        texts = [dataset.texts[row] for row in batch.tolist()]
        start = time.perf_counter()
        predictions = model.predict(texts, threads)
        predicting += time.perf_counter() - start
        results.append(read(predictions, batch))
    return Fold(results, train_seconds, len(rows) / predicting, len(storage.to_bytes(model)) if measure else 0)
