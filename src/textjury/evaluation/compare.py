"""Trying several models on the same folds of the same data, or two trained ones on the same test rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.sparse

from textjury.classifier import TextClassifier, load
from textjury.evaluation.cross_validation import Fold, cross_validate, cross_validation_folds, tokenized_dataset
from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.paired import Comparison
from textjury.methods.catalog import METHODS
from textjury.model.inputs import as_texts
from textjury.model.predictions import Predictions
from textjury.runtime.errors import InputError
from textjury.runtime.tasks import Progress
from textjury.spec.jury import ModelSpec
from textjury.spec.presets import PRESETS, as_jury
from textjury.training.dataset import Role, numbered
from textjury.training.members import members_of
from textjury.training.scores import ClassScores

USUAL_MODELS = ("svm", "fast", "default")

Trained = TextClassifier | os.PathLike[str] | str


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
    models: Sequence[ModelSpec | Trained] | Mapping[str, ModelSpec | Trained] = USUAL_MODELS,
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
) -> Any:
    """Cross-validate each model, and return a list of `Trial`, best first. A mapping gives them names of your own.

    Given two fitted classifiers or model files, `[old, new]`, train nothing: test both, and return a `Comparison`.
    """
    if isinstance(models, str) or not isinstance(models, Sequence | Mapping) or not models:
        raise InputError(f"models must be a list of names or specifications, such as {list(USUAL_MODELS)}")
    given: list[Any] = list(models.values() if isinstance(models, Mapping) else models)
    if are_trained(given, class_weight=class_weight, weights=sample_weight, times=times, validation=validation):
        texts = as_texts(texts)
        fitted = [one if isinstance(one, TextClassifier) else load(one, device=device) for one in given]
        old, new = (Evaluation.of(one._fitted, texts, labels, n_jobs) for one in fitted)
        return Comparison.of(old, new, numbered(groups, "groups", len(texts)))
    named: Mapping[str, Any] = models if isinstance(models, Mapping) else {str(model): model for model in models}
    for model in named.values():
        members_of(as_jury(model))  # a mistyped name fails now, not after the models before it
    dataset = tokenized_dataset(texts, labels, class_weight, sample_weight, groups, times, validation, n_jobs)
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
    trials = [
        _trial(name, model, run(model=model, name=name), dataset.labels.multilabel) for name, model in named.items()
    ]
    return sorted(trials, key=lambda trial: -trial.score)


def are_trained(models: Sequence[object], **for_training: object) -> bool:
    """Whether these are an old and a new model to test. Then no option `for_training` may be set."""
    trained = list(map(_is_trained, models))
    if not any(trained):
        return False
    if trained != [True, True]:
        raise InputError("give exactly two trained models, the old and then the new, or only models to train")
    for name, value in for_training.items():
        if value is not None:
            raise InputError(f"trained models are only tested, so there is no use for {name.replace('_', ' ')}")
    return True


def _is_trained(model: object) -> bool:
    if not isinstance(model, str):
        return isinstance(model, TextClassifier | os.PathLike)
    if model in PRESETS or model in METHODS or model.lower().endswith(".json"):
        return False
    return model.lower().endswith(".jury") or os.path.isfile(model)  # noqa: PTH113 (Path raises on a long string)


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
