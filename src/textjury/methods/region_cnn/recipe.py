"""How a region CNN is trained when its specification leaves that to the data."""

from typing import NamedTuple

import numpy as np

_SHORT_TEXT, _LONG_TEXT = 25, 200  # tokens


class Recipe(NamedTuple):
    """The options of `RegionCNN` that can be None, with every one settled."""

    epochs: int
    learning_rate: float
    top_rate: float
    bias_rate: float
    dropout: float
    word_dropout: float
    l2: float
    rare_word_boost: float
    random_start: float
    bayes_start: float

    @property
    def rates(self) -> tuple[float, float, float]:
        """Of the table, the top layer and the biases."""
        return self.learning_rate, self.learning_rate * self.top_rate, self.learning_rate * self.bias_rate


def usual_recipe(texts: int, length: float, outputs: int) -> Recipe:
    """For so many texts of this mean length. The values were found by search on validation splits."""

    def between(short: float, long: float) -> float:
        blend = np.interp(np.log1p(length), np.log([_SHORT_TEXT, _LONG_TEXT]), np.log([short, long]))
        return round(float(np.exp(blend)), 3)

    # Topics show in rare words. With two classes, rare words are mostly names, which are soon learned by heart.
    topical = outputs > 1
    return Recipe(
        epochs=int(np.clip(round(1100 / (texts * max(length / _SHORT_TEXT, 1) ** 0.3) ** 0.5), 3, 30)),
        learning_rate=between(0.25, 0.15),
        top_rate=between(0.09, 0.02),
        bias_rate=between(0.7, 0.03),
        dropout=between(0.35, 0.25 if topical else 0.4),
        word_dropout=between(0.1, 0.3 if topical else 0.15),
        l2=between(0.7, 0.3),
        rare_word_boost=between(0.25, 0.4 if topical else 0.25),
        random_start=between(0.07, 0.015),
        bayes_start=0.05 if topical else 0.0,
    )
