"""Finding the rows whose label is probably wrong."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse

from textjury.evaluation.cross_validation import cross_validate, cross_validation_folds, tokenized_dataset
from textjury.model.labels import Label
from textjury.model.predictions import Predictions
from textjury.runtime.tasks import Progress
from textjury.spec.jury import ModelSpec
from textjury.text.duplicates import duplicate_groups
from textjury.training.dataset import Dataset, Role

_FEWEST_TO_DOUBT = 5  # rows of a label


@dataclass(frozen=True)
class Suspect:
    """A row to look at again. For multi-label data, `given` and `suggested` are lists."""

    row: int  # its position in `texts`, from 0
    given: Label | list[Label]
    suggested: Label | list[Label]  # equal to `given` where only the row's duplicates are in doubt
    score: float  # from 0 to 1: one minus the probability of the given label. It ranks rows; it is no error rate
    duplicates: tuple[int, ...] = ()  # all rows with this text, itself included, if their labels differ


def audit(
    texts: Any,
    labels: Any,
    model: ModelSpec = "fast",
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
) -> list[Suspect]:
    """Likely wrong labels, worst first.

    A row is listed if a model that was trained without it chooses another label, or if a duplicate of it has one.
    """
    dataset = tokenized_dataset(texts, labels, class_weight, sample_weight, groups, times, validation, n_jobs)
    held_out = cross_validation_folds(dataset, folds, random_state)
    assert dataset.corpus is not None
    read = partial(_suspects, dataset.truth, *_tally(dataset, duplicate_groups(dataset.corpus)))
    judged = cross_validate(
        dataset, held_out, model, read, name="audit", seed=random_state, n_jobs=n_jobs, device=device, progress=progress
    )
    found = chain.from_iterable(batch for fold in judged for batch in fold.results)
    return sorted(found, key=lambda suspect: (-suspect.score, suspect.row))


def _tally(
    dataset: Dataset, groups: np.ndarray
) -> tuple[np.ndarray, scipy.sparse.csr_array, dict[int, tuple[int, ...]]]:
    """The groups of duplicates, how many rows of each carry each label, and the groups whose labels differ."""
    own = np.flatnonzero(dataset.roles != Role.VALIDATION)
    members = scipy.sparse.csr_array((np.ones(len(own), np.int64), (groups[own], own)), (len(dataset), len(dataset)))
    tallies = members @ dataset.truth
    cells = tallies.tocoo()
    split = np.unique(cells.row[cells.data < np.diff(members.indptr)[cells.row]])
    rows, ends = members.indices.tolist(), members.indptr
    return groups, tallies, {group: tuple(rows[ends[group] : ends[group + 1]]) for group in split.tolist()}


def _suspects(
    truth: scipy.sparse.csr_array,
    groups: np.ndarray,
    tallies: scipy.sparse.csr_array,
    copies: dict[int, tuple[int, ...]],
    predictions: Predictions,
    rows: np.ndarray,
) -> list[Suspect]:
    examples = np.bincount(truth.indices, minlength=truth.shape[1])
    truth, groups, given = truth[rows], groups[rows], predictions.by_column(truth[rows]) > 0
    probabilities, suggested = predictions.probabilities.copy(), predictions.chosen.copy()

    # Duplicates that disagree take a vote, which the model only settles when it is tied. For a row's score, the model
    # and each of the row's other copies count alike.
    split = np.isin(groups, list(copies))
    votes = predictions.by_column(tallies[groups])[split]
    sizes = np.array([len(copies[group]) for group in groups[split].tolist()], np.int64)[:, None]
    if predictions.multilabel:
        won = np.where(2 * votes == sizes, suggested[split], 2 * votes > sizes)
        suggested[split] = np.where(won.any(axis=1, keepdims=True), won, suggested[split])
    else:
        suggested[split] = (votes + probabilities[split] / 2).argmax(axis=1)
    probabilities[split] = (probabilities[split] + votes - given[split]) / sizes

    if predictions.multilabel:
        # Of its most doubtful label, present or missing.
        scores = np.abs(given - probabilities).max(axis=1)
        # A label that missed a short list is less likely than any on it, unless it was too rare to be learned.
        learned = truth * (examples >= _FEWEST_TO_DOUBT)
        unlisted = learned.sum(axis=1) > predictions.by_column(learned.tocsr()).sum(axis=1)
        scores[unlisted] = np.maximum(scores, 1 - probabilities.min(axis=1))[unlisted]
        listed = np.flatnonzero(split | (((suggested != given).any(axis=1) | unlisted) & (scores > 0.5)))
    else:
        scores = 1 - (probabilities * given).sum(axis=1)
        listed = np.flatnonzero(split | ~given[np.arange(len(rows)), suggested])
    classes, suggestions = predictions.rule.labels.array, predictions.labels(suggested)

    def labels_of(place: int) -> Any:
        labels = classes[truth.indices[truth.indptr[place] : truth.indptr[place + 1]]].tolist()
        return labels if predictions.multilabel else labels[0]

    return [
        Suspect(
            int(rows[place]), labels_of(place), suggestions[place], float(scores[place]), copies.get(groups[place], ())
        )
        for place in listed.tolist()
    ]
