"""A confusion matrix that can be read when there are many classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from textjury.evaluation.metrics import Evaluation
from textjury.model.labels import Label

MOST_CLASSES = 80  # past this, only the classes of the commonest confusions are drawn
_FEW_CLASSES = 12  # so few stay in their usual order


class Cell(NamedTuple):
    texts: int
    share: float  # of the true class's texts
    shade: float  # from 0 to 1


@dataclass(frozen=True)
class Matrix:
    names: list[Label]
    rows: list[list[Cell]]  # one for each true class, with a cell for each answer
    left_out: int  # classes
    clustered: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> Matrix:
        scores, pairs = evaluation.scores, evaluation.confusions
        present = np.flatnonzero(scores.present)
        shown = np.sort(list(dict.fromkeys([*pairs[:, :2].ravel().tolist(), *present.tolist()]))[:MOST_CLASSES])
        shown = shown.astype(np.int64)
        pairs = pairs[np.isin(pairs[:, :2], shown).all(axis=1)]
        counts = np.diag(scores.hits[shown])
        counts[shown.searchsorted(pairs[:, 0]), shown.searchsorted(pairs[:, 1])] = pairs[:, 2]
        shares = counts / np.maximum(scores.support[shown], 1)[:, None]
        if clustered := len(shown) > _FEW_CLASSES:
            order = _confused_together(shares)
            shown, counts, shares = shown[order], counts[np.ix_(order, order)], shares[np.ix_(order, order)]

        # Mistakes have a scale of their own, or they would all be faint beside the right answers.
        diagonal = np.eye(len(shown), dtype=bool)
        shades = np.where(diagonal, shares, np.sqrt(counts / max(pairs[:, 2].max(initial=0), 4)))
        rows = [
            list(map(Cell, *row, strict=True))
            for row in zip(counts.tolist(), shares.tolist(), shades.tolist(), strict=True)
        ]
        return cls([evaluation.names[number] for number in shown], rows, len(present) - len(shown), clustered)


def _confused_together(shares: np.ndarray) -> np.ndarray:
    """An order of the classes that brings their confusions close to the diagonal."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    closeness = (shares + shares.T)[np.triu_indices(len(shares), 1)]
    return leaves_list(linkage(closeness.max() - closeness, "average", optimal_ordering=True))
