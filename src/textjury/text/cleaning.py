"""The steps of preprocessing that look at one word alone, and the lists that they need."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import Annotated

import numpy as np
from msgspec import Meta

from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import InputError, require
from textjury.runtime.spec import Count, Spec
from textjury.text.spellings import Spellings
from textjury.text.tokenizer import fold
from textjury.text.vocabulary import Vocabulary

Language = Annotated[str, Meta(pattern="^[a-z]{2,3}$")]

_RUN = re.compile(r"(.)\1{2,}")
_LONGEST_LEMMATIZED = 100


class Cleaning(Spec, frozen=True):
    """The steps, in the order in which they apply. The tokenizer carries out the first."""

    lowercase: bool = True
    rare_characters: Count | None = None  # drop characters that occur no more than so many times in training
    drop_punctuation: bool = False  # punctuation and symbols become spaces
    drop_runs: bool = False  # three or more equal characters become a space
    stop_words: Language | None = None  # drop those of this language, such as "en"
    lemmatize: Language | None = None
    min_word_length: Count = 1


def cleaning_lists(steps: Cleaning, words: list[str], tokens: np.ndarray) -> Arrays:
    """What a `Cleaner` is made from: the characters that are not rare in these tokens, and the stop words."""
    characters = _common_characters(words, tokens, steps.rare_characters)
    return {"characters": characters} | nest(
        "stop", Vocabulary(_stop_words(steps.stop_words, steps.lowercase)).arrays()
    )


class Cleaner:
    def __init__(self, steps: Cleaning, arrays: Arrays) -> None:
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


def _common_characters(words: list[str], tokens: np.ndarray, rare: int | None) -> np.ndarray:
    if rare is None:
        return np.empty(0, np.int32)
    codes = np.frombuffer("".join(words).encode("utf-32-le"), np.int32)
    uses = np.repeat(np.bincount(tokens, minlength=len(words)), list(map(len, words)))
    return np.flatnonzero(np.bincount(codes, uses) > rare).astype(np.int32)


def _stop_words(language: str | None, lowercase: bool) -> Spellings:
    if language is None:
        return Spellings.of([])
    if language == "en":  # the other library's English list has 1,300 words, "computer" and "good" among them
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return Spellings.of(sorted(ENGLISH_STOP_WORDS))
    require("stop_words", extra="preprocessing", feature="stop_words")
    import stop_words

    if language not in stop_words.LANGUAGE_MAPPING:
        raise InputError(f"stop_words={language!r}: the languages are {', '.join(stop_words.LANGUAGE_MAPPING)}")
    return Spellings.of(
        fold(word.casefold(), lowercase) for word in stop_words.get_stop_words(language) if " " not in word
    )
