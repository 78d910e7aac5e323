"""`svm`: a linear SVM over word or character n-grams, weighted by TF-IDF or by naive Bayes."""

from typing import Self

import numpy as np
from msgspec.structs import replace

from textjury.methods.base import Learner, Member, Task
from textjury.methods.linear import scorer
from textjury.methods.linear.settings import SVMSettings
from textjury.runtime.arrays import Arrays
from textjury.text.characters import stands_alone
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary

_LARGE, _HUGE = 1_000_000, 15_000_000  # tokens
_BITS_IN_A_PHRASE = 22  # about the entropy of two English words


class SVM(SVMSettings, frozen=True, tag="svm"):
    @property
    def title(self) -> str:
        return f"svm ({self.analyzer})"

    def adapt(self, task: Task) -> Self:
        if self.ngrams:
            return self
        tokens = len(task.corpus.tokens)
        if self.analyzer == "word":
            # Trigrams need much text to recur, a table row for each class, and room in the file.
            trigrams = task.targets.outputs <= 5 and _LARGE < tokens < _HUGE and self.max_bytes >= 4_000_000
            spanning = _tokens_in_a_phrase(task.corpus) if tokens < _HUGE else 2
            return replace(self, ngrams=(1, max(3 if trigrams else 2, spanning)))
        # Each length costs as much as the text has characters, and with more text the extra ones add less.
        return replace(self, ngrams=(2, 5) if tokens < _LARGE else (4, 4))

    def in_pieces(self, task: Task) -> bool:
        return True

    def cost(self, task: Task) -> float:
        per_token = (self.features.longest - self.features.shortest + 1) * (2 if self.features.characters else 1.7)
        return len(task.corpus.tokens) * per_token * (3 + np.ceil(task.targets.outputs / 16) * 2) * 1e-8

    def learner(self, task: Task) -> Learner:
        from textjury.methods.linear.svm_learner import SVMLearner  # prediction does without SciPy

        return SVMLearner(self, task)

    def member(self, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> Member:
        return scorer.scorer(self.features, arrays, vocabulary, outputs)

    def prune(self, arrays: Arrays, share: float) -> Arrays:
        return scorer.prune(arrays, share)


def _tokens_in_a_phrase(corpus: Corpus) -> int:
    """In a script without spaces a token is a character. The less each says, the more it takes to match two words."""
    counts = corpus.word_counts()
    commonest = np.arange(min(len(counts), 200))
    if np.average(list(map(stands_alone, corpus.words(commonest))), weights=counts[commonest] + 1e-9) < 0.5:
        return 2
    shares = counts[counts > 0] / counts.sum()
    return int(np.clip(np.ceil(_BITS_IN_A_PHRASE / max(-(shares * np.log2(shares)).sum(), 1)), 2, 5))
