"""Cleaning tokenized texts, as Krivosheev and Spitsyn (2019) do. Each step works once for each distinct word."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta

from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import InputError, ModelFileError, require
from textjury.runtime.spec import Count, Positive, Spec
from textjury.text.corpus import Corpus
from textjury.text.ragged import ranges
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary

Language = Annotated[str, Meta(pattern="^[a-z]{2,3}$")]

_RUN = re.compile(r"(.)\1{2,}")
_LONGEST_LEMMATIZED = 100


class Preprocessing(Spec, frozen=True):
    """The steps, in the order in which they apply. The tokenizer carries out the first."""

    lowercase: bool = True
    rare_characters: Count | None = None  # drop characters that occur no more than so many times in training
    drop_punctuation: bool = False  # punctuation and symbols become spaces
    drop_runs: bool = False  # three or more equal characters become a space
    stop_words: Language | None = None  # drop those of this language, such as "en"
    lemmatize: Language | None = None
    min_word_length: Count = 1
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
        characters = _common_characters(words, corpus.tokens, self.rare_characters)
        arrays = {"characters": characters} | nest("stop", Vocabulary(_stop_words(self.stop_words)).arrays())
        distinct, pieces, sizes = _Cleaner(self, arrays).clean(words)
        tokens, origins = _rewrite(corpus.tokens, pieces, sizes)
        counts = np.bincount(tokens, minlength=len(distinct))
        if self.rare_words:
            texts = np.repeat(np.arange(len(corpus)), corpus.lengths)[origins]
            spread = np.bincount(np.unique(texts * len(distinct) + tokens) % len(distinct), minlength=len(distinct))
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

    def restore(self, arrays: Arrays, vocabulary: Vocabulary) -> "Preprocessor":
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
        self.steps, self.cleaner = steps, _Cleaner(steps, arrays)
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
        return replace(cleaned, texts=_JoinedWords(cleaned)), origins[kept]


class _Cleaner:
    """The steps that look at one word alone."""

    def __init__(self, steps: Preprocessing, arrays: Arrays) -> None:
        self.steps = steps
        self.characters = set(checked(arrays, "characters", np.int32, None).tolist())
        stop_words = Vocabulary.from_arrays(unnest("stop", arrays), True).spellings
        self.stop_words = {stop_words[number] for number in range(len(stop_words))}
        if steps.lemmatize:
            require("simplemma", extra="preprocessing", feature="lemmatize")
            from simplemma import Lemmatizer

            self.lemmatizer = Lemmatizer(cache_max_size=0)

    def clean(self, words: Iterable[str]) -> tuple[Spellings, np.ndarray, np.ndarray]:
        """The distinct results, every word's results end to end as their numbers, and how many each word has."""
        results = [self._clean(word) for word in words]
        numbers: dict[str, int] = {}
        pieces = np.array([numbers.setdefault(piece, len(numbers)) for piece in chain(*results)], np.int64)
        return Spellings.of(numbers), pieces, np.fromiter(map(len, results), np.int32)

    def _clean(self, word: str) -> list[str]:
        steps = self.steps
        if word.casefold() in self.stop_words:  # "aujourd'hui", before it is cut in two
            return []
        if steps.rare_characters:
            word = "".join(character for character in word if ord(character) in self.characters)
        if steps.drop_punctuation and not word.isalnum():
            word = "".join(" " if unicodedata.category(character)[0] in "PS" else character for character in word)
        if steps.drop_runs:
            word = _RUN.sub(" ", word)
        # Tokens are decomposed, but dictionaries and readers count "é" as one letter.
        pieces = (unicodedata.normalize("NFC", p) for p in word.split() if p.casefold() not in self.stop_words)
        lemmas = map(self._lemma, pieces) if steps.lemmatize else pieces
        return [unicodedata.normalize("NFKD", lemma) for lemma in lemmas if len(lemma) >= steps.min_word_length]

    def _lemma(self, word: str) -> str:
        if len(word) > _LONGEST_LEMMATIZED:
            return word
        try:
            lemma = "".join(self.lemmatizer.lemmatize(word, str(self.steps.lemmatize)).split())
        except ValueError as error:
            raise InputError(f"lemmatize={self.steps.lemmatize!r}: {error}") from None
        return lemma.casefold() if self.steps.lowercase else lemma


class _JoinedWords(Sequence[str]):
    """Cleaned texts as strings, made only if a member with its own tokenizer asks."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: Any) -> Any:
        rows, corpus = range(len(self))[index], self.corpus
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return " ".join(corpus.words(corpus.tokens[corpus.offsets[rows] : corpus.offsets[rows + 1]]))


def _rewrite(tokens: np.ndarray, pieces: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace each token with its word's pieces. Also gives the place of the token that each came from."""
    counts = sizes[tokens]
    return pieces[ranges((np.cumsum(sizes) - sizes)[tokens], counts)], np.repeat(np.arange(len(tokens)), counts)


def _common_characters(words: list[str], tokens: np.ndarray, rare: int | None) -> np.ndarray:
    if rare is None:
        return np.empty(0, np.int32)
    codes = np.frombuffer("".join(words).encode("utf-32-le"), np.int32)
    uses = np.repeat(np.bincount(tokens, minlength=len(words)), list(map(len, words)))
    return np.flatnonzero(np.bincount(codes, uses) > rare).astype(np.int32)


def _stop_words(language: str | None) -> Spellings:
    if language is None:
        return Spellings.of([])
    if language == "en":  # the other library's English list has 1,300 words, "computer" and "good" among them
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return Spellings.of(sorted(ENGLISH_STOP_WORDS))
    require("stop_words", extra="preprocessing", feature="stop_words")
    import stop_words

    if language not in stop_words.LANGUAGE_MAPPING:
        raise InputError(f"stop_words={language!r}: the languages are {', '.join(stop_words.LANGUAGE_MAPPING)}")
    return Spellings.of(unicodedata.normalize("NFKD", word.casefold()) for word in stop_words.get_stop_words(language))
