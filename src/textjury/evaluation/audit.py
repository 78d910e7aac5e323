"""Finding the rows whose label is probably wrong."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from textjury.evaluation.cross_validation import CrossValidation
from textjury.model.labels import Label
from textjury.model.predictions import Verdicts
from textjury.spec.jury import ModelSpec
from textjury.training.fitting import Progress

if TYPE_CHECKING:
    import scipy.sparse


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
    random_state: int = 0,
    n_jobs: int | None = -1,
    device: str = "auto",
    progress: Progress | None = None,
) -> list[Suspect]:
    """Likely wrong labels, worst first.

    A row is listed if a model that was trained without it chooses another label, or if a duplicate of it has one.
    """
    data = CrossValidation.of(
        texts, labels, folds=folds, class_weight=class_weight, sample_weight=sample_weight, seed=random_state
    )
    tallies, copies = _tally(data)
    read = partial(_suspects, data, tallies, copies)
    judged = data.run(model, read, name="audit", n_jobs=n_jobs, device=device, progress=progress)
    found = chain.from_iterable(batch for fold in judged for batch in fold.results)
    return sorted(found, key=lambda suspect: (-suspect.score, suspect.row))


def _tally(data: CrossValidation) -> tuple["scipy.sparse.csr_array", dict[int, tuple[int, ...]]]:
    """[groups, classes]: how many duplicates carry each label. And the rows of each group whose labels differ."""
    import scipy.sparse

    count = len(data.groups)
    members = scipy.sparse.csr_array((np.ones(count, np.int64), (data.groups, np.arange(count))))
    tallies = members @ data.truth
    cells = tallies.tocoo()
    split = np.unique(cells.row[cells.data < np.diff(members.indptr)[cells.row]])
    rows, ends = members.indices.tolist(), members.indptr
    return tallies, {group: tuple(rows[ends[group] : ends[group + 1]]) for group in split.tolist()}


def _suspects(
    data: CrossValidation,
    tallies: "scipy.sparse.csr_array",
    copies: dict[int, tuple[int, ...]],
    verdicts: Verdicts,
    rows: np.ndarray,
) -> list[Suspect]:
    groups, given = data.groups[rows], data.truth[rows].toarray().astype(bool)
    probabilities, suggested = verdicts.probabilities.copy(), verdicts.chosen.copy()

    # Duplicates that disagree take a vote, which the model only settles when it is tied. For a row's score, the model
    # and each of the row's other copies count alike.
    split = np.isin(groups, list(copies))
    votes, sizes = tallies[groups[split]].toarray(), np.bincount(data.groups)[groups[split], None]
    if data.labels.multilabel:
        won = np.where(2 * votes == sizes, suggested[split], 2 * votes > sizes)
        suggested[split] = np.where(won.any(axis=1, keepdims=True), won, suggested[split])
    else:
        suggested[split] = (votes + probabilities[split] / 2).argmax(axis=1)
    probabilities[split] = (probabilities[split] + votes - given[split]) / sizes

    if data.labels.multilabel:
        scores = np.abs(given - probabilities).max(axis=1)  # of its most doubtful label, present or missing
        listed = split | ((suggested != given).any(axis=1) & (scores > 0.5))
    else:
        scores, given = 1 - probabilities[given], given.argmax(axis=1)
        listed = split | (suggested != given)
    names = [data.labels.plain(answers[listed]) for answers in (given, suggested)]
    duplicates = [copies.get(group, ()) for group in groups[listed].tolist()]
    return list(map(Suspect, rows[listed].tolist(), names[0], names[1], scores[listed].tolist(), duplicates))
