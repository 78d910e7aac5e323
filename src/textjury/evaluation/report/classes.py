"""How each class fares: its scores, what it is mixed up with, and some of the texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.ranking import Ranking
from textjury.model.labels import Label

MOST_LISTED = 400  # past this, only the classes with the most mistakes are listed
_FEW_CLASSES = 100
_QUOTES, _FEWER_QUOTES = (3, 2, 2), (1, 1, 0)  # for a class's commonest confusions, with few classes and with many
_EXCERPT = 200  # characters


class Confusion(NamedTuple):
    other: Label | None  # None where no other label was at fault, which takes several labels a text
    rows: int
    quotes: list[tuple[int, str]]  # rows and their texts, surest first


@dataclass(frozen=True)
class ClassRow:
    """A score with nothing to measure it on is None."""

    number: int
    label: Label
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    ranking: Ranking | None
    missed: int
    extra: int
    missed_for: list[Confusion]  # what its texts were given instead
    given_for: list[Confusion]  # what the texts that wrongly got it should have had


def class_rows(texts: Sequence[str], evaluation: Evaluation) -> list[ClassRow]:
    """Worst first, and last those with no test rows."""
    scores, confidence = evaluation.scores, evaluation.predictions.confidence
    precision, recall, f1 = scores.precision, scores.recall, scores.f1
    missed, extra = scores.support - scores.hits, scores.predicted - scores.hits
    listed = np.flatnonzero(scores.present)
    listed = listed[np.argsort(-(missed + extra)[listed], kind="stable")[:MOST_LISTED]]
    listed = listed[np.lexsort((f1[listed], scores.support[listed] == 0))]
    quotes = _QUOTES if len(listed) <= _FEW_CLASSES else _FEWER_QUOTES

    def confusions(faults: scipy.sparse.csr_array, others: scipy.sparse.csr_array) -> list[list[Confusion]]:
        """For each listed class, its rows in `faults`, grouped by the labels that they have in `others`."""
        alone = scipy.sparse.csr_array((np.diff(others.indptr) == 0)[:, None])
        others, by_class = scipy.sparse.hstack([others, alone], format="csr"), faults[:, listed].tocsc()
        names, found = [*evaluation.names, None], []
        for rows in np.split(by_class.indices, by_class.indptr[1:-1]):
            rows = rows[np.argsort(-confidence[rows], kind="stable")]
            places, numbers = others[rows].nonzero()
            kinds, counts = np.unique(numbers, return_counts=True)
            own = []
            for kind, most in zip(np.argsort(-counts, kind="stable"), quotes, strict=False):
                quoted = rows[places[numbers == kinds[kind]][:most]].tolist()
                own.append(Confusion(names[kinds[kind]], counts[kind], [(row, _excerpt(texts[row])) for row in quoted]))
            found.append(own)
        return found

    sides = confusions(evaluation.missed, evaluation.extra), confusions(evaluation.extra, evaluation.missed)
    return [
        ClassRow(
            n,
            evaluation.names[n],
            scores.support[n],
            precision[n] if scores.predicted[n] else None,
            recall[n] if scores.support[n] else None,
            f1[n] if scores.support[n] else None,
            evaluation.rankings.get(n),
            missed[n],
            extra[n],
            missed_for,
            given_for,
        )
        for n, missed_for, given_for in zip(listed.tolist(), *sides, strict=True)
    ]


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else text[:_EXCERPT].rstrip() + " […]"
