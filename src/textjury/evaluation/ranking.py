"""How well a class's probability ranks its texts above the others, whatever the threshold."""

from dataclasses import dataclass

import numpy as np

from textjury.model.predictions import Predictions


@dataclass(frozen=True)
class Ranking:
    """At each probability that a text of the class got, highest first, and then at none."""

    hits: np.ndarray  # texts of the class that reach it
    others: np.ndarray  # other texts that reach it
    ties: np.ndarray  # and those of them that do not pass it

    @classmethod
    def of(cls, probabilities: np.ndarray, true: np.ndarray, support: int, texts: int) -> Ranking:
        """Texts that are not listed share the last place."""
        levels, counts = np.unique(probabilities[true], return_counts=True)
        rest = np.sort(probabilities[~true])
        below, not_above = (rest.searchsorted(levels, side)[::-1] for side in ("left", "right"))
        hits, others = np.append(counts[::-1].cumsum(), support), np.append(len(rest) - below, texts - support)
        return cls(hits, others, np.append(not_above - below, texts - support - len(rest)))

    @property
    def recall(self) -> np.ndarray:
        return self.hits / self.hits[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.hits / (self.hits + self.others)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def roc_auc(self) -> float:
        return float(1 - np.diff(self.recall, prepend=0) @ (self.others - self.ties / 2) / self.others[-1])


def rankings(predictions: Predictions, true: np.ndarray, support: np.ndarray) -> dict[int, Ranking]:
    """Those of the classes that some texts have and others lack. `true` is shaped like the probabilities."""
    probabilities, texts, classes = predictions.probabilities, len(true), len(predictions.rule.labels.classes)
    wanted = np.flatnonzero((support[:classes] > 0) & (support[:classes] < texts)).tolist()
    if predictions.numbers is None:
        return {n: Ranking.of(probabilities[:, n], true[:, n], support[n], texts) for n in wanted}
    order = np.argsort(predictions.numbers, axis=None, kind="stable")
    starts = predictions.numbers.ravel()[order].searchsorted(np.arange(classes + 1))
    cells = ((n, order[starts[n] : starts[n + 1]]) for n in wanted)
    return {n: Ranking.of(probabilities.ravel()[own], true.ravel()[own], support[n], texts) for n, own in cells}
