"""Cleaning tokenized texts, as Krivosheev and Spitsyn (2019) do. Each step works once for each distinct word."""

from typing import Self

import numpy as np

from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import InputError, ModelFileError
from textjury.runtime.spec import Count, Positive
from textjury.text.cleaning import Cleaner, Cleaning, cleaning_lists
from textjury.text.corpus import Corpus
from textjury.text.ragged import distinct_in_runs, ranges
from textjury.text.vocabulary import Vocabulary


class Preprocessing(Cleaning, frozen=True):
    """The steps that clean each word alone, and then these."""

    rare_words: Positive | None = None  # drop words in fewer than one of every `rare_words * classes` texts
    max_tokens: Count | None = None  # crop each text

    @classmethod
    def paper(cls, language: str = "en") -> Self:
        return cls(
            rare_characters=24,
            drop_punctuation=True,
            drop_runs=True,
            stop_words=language,
            lemmatize=language,
            min_word_length=2,
            rare_words=25,
            max_tokens=300,
        )

    @property
    def changes_tokens(self) -> bool:
        return self != Preprocessing(lowercase=self.lowercase)

    def fit(self, corpus: Corpus, classes: int) -> Arrays:
        """Learn the rare characters, the vocabulary of the cleaned texts, and what each known word becomes."""
        if not self.changes_tokens:
            return {}
        known = len(corpus.vocabulary)
        words = corpus.words(np.arange(known + len(corpus.unknown)))
        arrays = cleaning_lists(self, words, corpus.tokens)
        distinct, pieces, sizes = Cleaner(self, arrays).clean(words)
        tokens, origins = _rewrite(corpus.tokens, pieces, sizes)
        counts = np.bincount(tokens, minlength=len(distinct))
        if self.rare_words:
            lengths = np.diff(np.searchsorted(origins, corpus.offsets))
            spread = np.bincount(distinct_in_runs(tokens, lengths, len(distinct))[1], minlength=len(distinct))
            wanted = spread >= len(corpus) / (self.rare_words * classes)
        else:
            wanted = np.isin(np.arange(len(distinct)), pieces[: sizes[:known].sum()])
        if not wanted.any():
            raise InputError(f"{self} leaves no words in the training texts: switch some of its steps off")
        order = np.flatnonzero(wanted)[np.argsort(-counts[wanted], kind="stable")]
        numbers = np.full(len(distinct), -1, np.int32)
        numbers[order] = np.arange(len(order))
        arrays |= {"pieces": numbers[pieces[: sizes[:known].sum()]], "sizes": sizes[:known]}
        return arrays | nest("vocabulary", Vocabulary(distinct.take(order)).arrays())

    def restore(self, arrays: Arrays, vocabulary: Vocabulary) -> Preprocessor:
        """`vocabulary` is the one that the arrays were fitted with, or its start."""
        return _Rewriter(self, arrays, vocabulary) if self.changes_tokens else Preprocessor(vocabulary)


class Preprocessor:
    """Fitted preprocessing. This base changes nothing."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary  # of the corpora that `apply` returns

    def clean(self, corpus: Corpus) -> Corpus:
        return corpus if type(self) is Preprocessor else self.apply(corpus)[0]

    def apply(self, corpus: Corpus) -> tuple[Corpus, np.ndarray]:
        """The cleaned corpus, and each of its tokens' place in `corpus.tokens`. A word cut in two has its twice."""
        return corpus, np.arange(len(corpus.tokens))


class _Rewriter(Preprocessor):
    def __init__(self, steps: Preprocessing, arrays: Arrays, vocabulary: Vocabulary) -> None:
        super().__init__(Vocabulary.from_arrays(unnest("vocabulary", arrays), vocabulary.lowercase))
        self.steps, self.cleaner = steps, Cleaner(steps, arrays)
        self.sizes = checked(arrays, "sizes", np.int32, None)[: len(vocabulary)]
        self.pieces = checked(arrays, "pieces", np.int32, None)[: self.sizes.sum()]
        whole = (len(self.sizes), len(self.pieces)) == (len(vocabulary), self.sizes.sum())
        if not whole or (self.sizes < 0).any() or (self.pieces >= len(self.vocabulary)).any():
            raise ModelFileError("the preprocessing does not match the vocabulary")

    def apply(self, corpus: Corpus) -> tuple[Corpus, np.ndarray]:
        distinct, pieces, sizes = self.cleaner.clean(map(corpus.unknown.__getitem__, range(len(corpus.unknown))))
        numbers = self.vocabulary.table.find(distinct.hashes())
        unknown = np.flatnonzero((numbers < 0) & (self.steps.rare_words is None))
        numbers[unknown] = len(self.vocabulary) + np.arange(len(unknown))
        pieces, sizes = np.concatenate([self.pieces, numbers[pieces]]), np.concatenate([self.sizes, sizes])
        tokens, origins = _rewrite(corpus.tokens, pieces, sizes)
        kept = np.flatnonzero(tokens >= 0)
        offsets = np.searchsorted(origins[kept], corpus.offsets)
        if self.steps.max_tokens:
            lengths = np.minimum(np.diff(offsets), self.steps.max_tokens)
            kept, offsets = kept[ranges(offsets[:-1], lengths)], np.concatenate([[0], np.cumsum(lengths)])
        cleaned = Corpus(tokens[kept], offsets, self.vocabulary, distinct.take(unknown), ())
        return cleaned.respelled(), origins[kept]


def _rewrite(tokens: np.ndarray, pieces: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace each token with its word's pieces. Also gives the place of the token that each came from."""
    counts = sizes[tokens]
    return pieces[ranges((np.cumsum(sizes) - sizes)[tokens], counts)], np.repeat(np.arange(len(tokens)), counts)
