"""The options of `LabelTree`, apart from it so that its learner can read them."""

from typing import Annotated

from msgspec import Meta

from textjury.methods.base import Method
from textjury.methods.label_tree.features import Recipe
from textjury.methods.linear.features import NgramLength
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Count, NonNegative, Positive, Spec

SHORTEST_LIST = 32
FLAT = 1024  # up to so many labels, scoring every one is quick enough, and more accurate


class TreeSettings(Method, frozen=True):
    branches: Annotated[int, Meta(ge=2, le=4096)] | None = None  # about the most children of a node
    beam: Annotated[int, Meta(ge=1, le=1000)] = 6  # nodes of a level whose children are scored
    shortlist: Annotated[int, Meta(ge=1, le=1000)] | None = None  # labels of a text that get a score
    characters: tuple[NgramLength, NgramLength] | None = None  # the shortest and longest n-grams within words
    opening: Annotated[float, Meta(ge=1, le=1000)] | None = None  # how many times a text's first words count
    features: Count = 96  # of each text, the strongest
    c: Positive = 0.7  # the price of a margin error; smaller is smoother
    name_weight: NonNegative = 2  # a label's name is one more text with that label, which counts as so many
    least_weight: Positive | None = None  # smaller weights are dropped

    def __post_init__(self) -> None:
        Spec.__post_init__(self)
        if self.characters and self.characters[0] > self.characters[1]:
            raise InputError(f"LabelTree(characters={self.characters}): give the shortest length first")

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.characters or (5, 5), self.opening or 1.0, self.features)

    def branches_for(self, outputs: int) -> int:
        return self.branches or (FLAT if outputs <= FLAT else 256)
