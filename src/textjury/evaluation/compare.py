"""Trying several models on the same folds of the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.sparse

from textjury.evaluation.cross_validation import Fold, cross_validate, cross_validation_folds
from textjury.model.predictions import Predictions
from textjury.runtime.errors import InputError
from textjury.runtime.tasks import Progress
from textjury.spec.jury import ModelSpec
from textjury.spec.presets import as_jury
from textjury.training.dataset import Dataset, Role
from textjury.training.members import members_of
from textjury.training.scores import ClassScores

USUAL_MODELS = ("svm", "fast", "default")


@dataclass(frozen=True)
class Trial:
    """How one model did. Times and sizes are medians over the folds, each of which trains on part of the rows."""

    name: str
    model: ModelSpec
    metric: Literal["accuracy", "micro_f1"]
    score: float  # over all held-out rows
    spread: float | None  # the standard deviation of `fold_scores`
    fold_scores: tuple[float, ...]
    macro_f1: float
    train_seconds: float
    texts_per_second: float
    bytes: int


def compare(
    texts: Any,
    labels: Any,
    models: Sequence[ModelSpec] | Mapping[str, ModelSpec] = USUAL_MODELS,
    *,
    folds: int = 5,
    class_weight: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    times: Any = None,
    validation: tuple[Any, Any] | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    device: str = "auto",
    progress: Progress | None = None,
) -> list[Trial]:
    """Cross-validate each model, and return the best first. A mapping gives the models names of your own."""
    if isinstance(models, str) or not isinstance(models, Sequence | Mapping) or not models:
        raise InputError(f"models must be a list of names or specifications, such as {list(USUAL_MODELS)}")
    named = models if isinstance(models, Mapping) else {str(model): model for model in models}
    for model in named.values():
        members_of(as_jury(model))  # a mistyped name fails now, not after the models before it
    about_rows = {"groups": groups, "times": times, "validation": validation}
    dataset = Dataset.of(texts, labels, class_weight=class_weight, sample_weight=sample_weight, **about_rows)
    dataset = dataset.tokenized(True, n_jobs)
    if validation is not None:
        held_out = [dataset.rows(Role.VALIDATION)]
    else:
        held_out = cross_validation_folds(dataset, folds, random_state)[: None if times is None else 1]
    options: dict[str, Any] = {
        "measure": True,
        "seed": random_state,
        "n_jobs": n_jobs,
        "device": device,
        "progress": progress,
    }
    run = partial(cross_validate, dataset, held_out, read=partial(_counts, dataset.truth), **options)
    trials = [_trial(name, model, run(model, name=name), dataset.labels.multilabel) for name, model in named.items()]
    return sorted(trials, key=lambda trial: -trial.score)


def _counts(truth: scipy.sparse.csr_array, predictions: Predictions, rows: np.ndarray) -> np.ndarray:
    """The fields of `ClassScores`, stacked so that batches and folds add up."""
    scores = ClassScores.of(predictions, truth[rows])
    return np.stack([scores.hits, scores.support, scores.predicted])


def _trial(name: str, model: ModelSpec, folds: list[Fold[np.ndarray]], multilabel: bool) -> Trial:
    counts = np.array([np.sum(fold.results, axis=0) for fold in folds])
    overall = ClassScores(*counts.sum(axis=0))
    scores = tuple(ClassScores(*own).micro_f1 for own in counts)  # with one label a text, micro-F1 is accuracy
    return Trial(
        name,
        model,
        "micro_f1" if multilabel else "accuracy",
        overall.micro_f1,
        float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
        scores,
        overall.macro_f1,
        float(np.median([fold.train_seconds for fold in folds])),
        float(np.median([fold.texts_per_second for fold in folds])),
        int(np.median([fold.bytes for fold in folds])),
    )
