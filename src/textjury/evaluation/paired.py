"""Whether a new model is really better than an old one, by a paired test on the same labelled texts."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse

from textjury.evaluation.metrics import Evaluation
from textjury.model import display
from textjury.model.labels import Label, spelled
from textjury.training.scores import Z

_MOST_SHOWN = 10  # classes
_VERDICTS = {
    "better": "The new model is better.",
    "worse": "The new model is worse.",
    "unclear": "These rows do not show that either model is better: the gap may be chance.",
}


@dataclass(frozen=True)
class ClassChange:
    label: Label
    rows: int
    old_f1: float
    new_f1: float
    clear: bool  # the fall is more than chance explains, even among so many classes


@dataclass(frozen=True)
class Comparison:
    """Two trained models on the same test rows."""

    verdict: Literal["better", "worse", "unclear"]  # of the new model: whether `interval` leaves out 0
    metric: Literal["accuracy", "micro_f1"]
    rows: int
    old_score: float
    new_score: float
    interval: tuple[float, float]  # 95%, around new_score - old_score
    p_value: float
    fixed: int  # rows that only the new model gets wholly right
    broken: int  # and those that only the old one does
    worse_classes: tuple[ClassChange, ...]  # all whose F1 fell, the surest fall first
    trained_on: tuple[float, float]  # about what share of the rows the old and the new model were trained on

    @classmethod
    def of(cls, old: Evaluation, new: Evaluation, groups: np.ndarray | None = None) -> Comparison:
        """Rows that share a number in `groups` count as one piece of evidence."""
        from scipy.stats import false_discovery_control

        rows, (names, places) = len(old.right), _joined_classes(old, new)
        by_group = _summing(np.arange(rows) if groups is None else groups).T
        tables = [
            by_group @ table @ _summing(own, len(names))
            for one, own in zip((old, new), places, strict=True)
            for table in (2 * (one.truth * one.answers), one.truth + one.answers)
        ]
        overall = _Gaps.of(*(table @ _summing(np.zeros(len(names), int)) for table in tables))
        support = np.bincount(places[0], old.scores.support, len(names))
        tested = np.flatnonzero(support)
        gaps = _Gaps.of(*(table[:, tested] for table in tables))
        clear = false_discovery_control(gaps.p_values) < 0.05
        columns = (column.tolist() for column in (support[tested].astype(int), gaps.old, gaps.new, clear))
        changes = list(map(ClassChange, (names[number] for number in tested), *columns, strict=True))
        low, high = np.clip(overall.middle + np.array([-Z, Z]) * overall.error, -1, 1).tolist()
        return cls(
            "better" if low > 0 else "worse" if high < 0 else "unclear",
            "micro_f1" if old.predictions.multilabel or new.predictions.multilabel else "accuracy",
            rows,
            old.scores.micro_f1,
            new.scores.micro_f1,
            (low, high),
            overall.p_values.item(),
            int((new.right & ~old.right).sum()),
            int((old.right & ~new.right).sum()),
            tuple(changes[n] for n in np.argsort(gaps.p_values, kind="stable") if gaps.new[n] < gaps.old[n]),
            (old.trained_on, new.trained_on),
        )

    def sentences(self) -> list[str]:
        gap, low, high = (f"{100 * share:+.1f}" for share in (self.new_score - self.old_score, *self.interval))
        fallen, clear = len(self.worse_classes), sum(change.clear for change in self.worse_classes)
        shown = f" These are the {_MOST_SHOWN} surest falls." if fallen > _MOST_SHOWN else ""
        return [
            *(
                f"Warning: The {name} model was trained on about {share:.0%} of these rows, which flatters it."
                for name, share in zip(("old", "new"), self.trained_on, strict=True)
                if share
            ),
            _VERDICTS[self.verdict],
            f"{'Accuracy' if self.metric == 'accuracy' else 'Micro-F1'} goes from {self.old_score:.1%} to "
            f"{self.new_score:.1%}: {gap} points (95% interval {low} to {high}).",
            f"Of {self.rows:,} rows, it puts right {self.fixed:,} and gets {self.broken:,} newly wrong.",
            f"F1 falls in {fallen:,} of the classes, and in {clear or 'none'} by more than chance explains.{shown}"
            if fallen
            else "F1 falls in no class.",
        ]

    def table(self) -> tuple[list[str], list[list[object]]]:
        """The headings and rows of the classes that fell most surely."""
        return ["worse class", "rows", "old F1", "new F1", "fall"], [
            [
                one.label,
                f"{one.rows:,}",
                f"{one.old_f1:.1%}",
                f"{one.new_f1:.1%}",
                "clear" if one.clear else "may be chance",
            ]
            for one in self.worse_classes[:_MOST_SHOWN]
        ]

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_html_(self) -> str:
        return display.block(*map(display.paragraph, self.sentences()), display.table(*self.table()))


class _Gaps(NamedTuple):
    """For each column: two F1 scores, and the middle and the standard error of an interval around new - old."""

    old: np.ndarray
    new: np.ndarray
    middle: np.ndarray
    error: np.ndarray

    @classmethod
    def of(cls, *tables: scipy.sparse.csr_array) -> _Gaps:
        """From [groups, columns] of the old model's numerators and denominators of F1, and then the new one's.

        Each group moves a score by (numerator - score * denominator) / all denominators, and the gap by the difference
        of two such terms. Two made-up groups, one won outright by each model, keep a few lucky rows from deciding. For
        the accuracy of single rows, this is Bonett and Price's interval for paired proportions.
        """
        hits, sizes = (np.array([table.sum(axis=0) for table in tables[part::2]]) for part in (0, 1))  # [2, columns]
        usual = np.maximum(sizes.sum(axis=0) / (2 * ((tables[1] + tables[3]) > 0).sum(axis=0).clip(1)), 1)
        totals = sizes + 2 * usual
        scores = (hits + usual) / totals
        old, new = ((tables[2 * n] - tables[2 * n + 1] * scores[n]) * (1 / totals[n]) for n in (0, 1))
        won, lost = usual * (1 - scores) / totals, -usual * scores / totals
        variance = (new - old).power(2).sum(axis=0) + (won[1] - lost[0]) ** 2 + (lost[1] - won[0]) ** 2
        plain = hits / sizes.clip(1)
        return cls(plain[0], plain[1], scores[1] - scores[0], np.sqrt(variance))

    @property
    def p_values(self) -> np.ndarray:
        from scipy.special import ndtr

        return 2 * ndtr(-np.abs(self.middle) / self.error)


def _joined_classes(old: Evaluation, new: Evaluation) -> tuple[list[Label], list[np.ndarray]]:
    """The classes of both, and the place among them of each one's own. The models need not have the same."""
    names, known = list(old.names), old.predictions.rule.labels
    numbers, places = {spelled(name): number for number, name in enumerate(names)}, []
    for name in new.names:
        if (place := numbers.get(spelled(name), known.find(name))) is None:
            place = len(names)
            names.append(name)
        places.append(place)
    return names, [np.arange(len(old.names)), np.array(places)]


def _summing(places: np.ndarray, count: int | None = None) -> scipy.sparse.csr_array:
    """The matrix that adds each column of a table into its place."""
    shape = len(places), count or places.max() + 1
    return scipy.sparse.csr_array((np.ones(len(places)), (np.arange(len(places)), places)), shape)
