"""`svm`: a linear SVM over word or character n-grams, weighted by TF-IDF or by naive Bayes."""

from typing import Literal, Self

import numpy as np
from msgspec.structs import replace

from textjury.models.base import Learner, Member, Method, Task
from textjury.models.linear import scorer
from textjury.models.linear.features import NgramLength, Ngrams
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.runtime.spec import Count, Positive, Share, Spec
from textjury.text.vocabulary import Vocabulary


class SVM(Method, frozen=True, tag="svm"):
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
    def title(self) -> str:
        return f"svm ({self.analyzer})"

    def adapt(self, task: Task) -> Self:
        if self.ngrams:
            return self
        tokens = len(task.corpus.tokens)
        if self.analyzer == "word":
            # Trigrams need much text to recur, and cost a table row for each class.
            return replace(self, ngrams=(1, 3 if task.targets.outputs <= 5 and 1_000_000 < tokens < 15_000_000 else 2))
        # Each length costs as much as the text has characters, and with more text the extra ones add less.
        return replace(self, ngrams=(2, 5) if tokens < 1_000_000 else (4, 4))

    @property
    def features(self) -> Ngrams:
        # Presence suits naive Bayes on words. Character n-grams are counted by word, where repeats say more.
        presence = self.weighting == "nb" and self.analyzer == "word"
        return Ngrams(self.analyzer == "char", *(self.ngrams or (1, 1)), "binary" if presence else "log")

    def cost(self, task: Task) -> float:
        per_token = (self.features.longest - self.features.shortest + 1) * (2 if self.features.characters else 1)
        return len(task.corpus.tokens) * per_token * (3 + np.ceil(task.targets.outputs / 16) * 2) * 1e-8

    def learner(self, task: Task) -> Learner:
        from textjury.models.linear.svm_learner import SVMLearner  # prediction does without SciPy

        return SVMLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return scorer.scorer(self.features, arrays, vocabulary, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        return scorer.prune(arrays, share)
