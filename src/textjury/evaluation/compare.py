"""Trying several models on the same folds of the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from textjury.evaluation.cross_validation import CrossValidation, Fold
from textjury.evaluation.metrics import ClassScores
from textjury.model.predictions import Verdicts
from textjury.runtime.errors import InputError
from textjury.spec.jury import ModelSpec
from textjury.training.fitting import Progress
from textjury.training.seating import as_jury, candidates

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
        candidates(as_jury(model))  # a mistyped name fails now, not after the models before it
    data = CrossValidation.of(
        texts, labels, folds=folds, class_weight=class_weight, sample_weight=sample_weight, seed=random_state
    )
    run = partial(data.run, read=partial(_counts, data), in_turn=True, n_jobs=n_jobs, device=device, progress=progress)
    trials = [_trial(name, model, run(model, name=name), data.labels.multilabel) for name, model in named.items()]
    return sorted(trials, key=lambda trial: -trial.score)


def _counts(data: CrossValidation, verdicts: Verdicts, rows: np.ndarray) -> np.ndarray:
    """The fields of `ClassScores`, stacked so that batches and folds add up."""
    truth = data.truth[rows].toarray().astype(bool) if data.labels.multilabel else data.truth.indices[rows]
    scores = ClassScores.of(truth, verdicts.chosen, len(data.labels.classes))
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
