"""The options of `SVM`, apart from it so that its learner can read them."""

from typing import Literal

from textjury.methods.base import Method
from textjury.methods.linear.features import NgramLength, Ngrams
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Count, Positive, Share, Spec
from textjury.text.bags import BINARY, LOG


class SVMSettings(Method, frozen=True):
    analyzer: Literal["word", "char"] = "word"
    ngrams: tuple[NgramLength, NgramLength] | None = None  # shortest and longest
    weighting: Literal["nb", "tfidf"] = "nb"
    c: Positive = 0.5  # the price of a margin error; smaller is smoother
    smoothing: Positive = 0.5  # of the naive Bayes counts
    interpolate: bool = True  # with "nb": add naive Bayes's own weights, as far as held-out rows favour them
    tolerance: Share = 0.05  # stop when a pass adds less than this share to the dual objective
    max_bytes: Count = 8_000_000  # of the stored table; the least useful features go

    def __post_init__(self) -> None:
        Spec.__post_init__(self)
        if self.ngrams and self.ngrams[0] > self.ngrams[1]:
            raise InputError(f"SVM(ngrams={self.ngrams}): give the shortest length first")

    @property
    def features(self) -> Ngrams:
        # Presence suits naive Bayes on words. Character n-grams are counted by word, where repeats say more.
        presence = self.weighting == "nb" and self.analyzer == "word"
        return Ngrams(self.analyzer == "char", *(self.ngrams or (1, 1)), BINARY if presence else LOG)
