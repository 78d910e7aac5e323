"""Which row of a network's tables each word has, and the pretrained vectors that they may start from."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import InputError
from textjury.text.corpus import Corpus
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary
from textjury.text.word_vectors import WordVectors

_WORDS_READ = 500_000  # files list their commonest words first
_SPREAD = 0.3  # what pretrained vectors are scaled to, so that one learning rate suits every file


class Lexicon:
    """Row 0 is the unknown word. Then come the commonest words of the vocabulary, then the `extra` ones.

    Extra words are those that only pretrained vectors know: they are how a network reads words that training lacked.
    """

    def __init__(self, vocabulary: Vocabulary, common: int, extra: Spellings) -> None:
        self.common, self.extra = common, Vocabulary(extra)
        self._rows = self._extra_rows(vocabulary.spellings)
        self._rows[: self.common] = np.arange(1, min(common, len(vocabulary)) + 1)  # a size budget may cut it short

    @classmethod
    def from_arrays(cls, arrays: Arrays, vocabulary: Vocabulary) -> Self:
        common = int(checked(arrays, "common", np.uint32, 1)[0])
        return cls(vocabulary, common, Vocabulary.from_arrays(arrays, vocabulary.lowercase).spellings)

    def arrays(self) -> Arrays:
        return {"common": np.array([self.common], np.uint32)} | self.extra.arrays()

    def __len__(self) -> int:
        return 1 + self.common + len(self.extra)

    def rows(self, corpus: Corpus) -> np.ndarray:
        """int64 [tokens]"""
        known = len(self._rows)
        rows = self._rows[np.minimum(corpus.tokens, known - 1)] if known else np.zeros(len(corpus.tokens), np.int64)
        strangers = corpus.tokens >= known
        rows[strangers] = self._extra_rows(corpus.unknown)[corpus.tokens[strangers] - known]
        return rows

    def _extra_rows(self, words: Spellings) -> np.ndarray:
        found = self.extra.table.find(words.hashes()).astype(np.int64)
        return np.where(found < 0, 0, 1 + self.common + found)


@dataclass(frozen=True)
class Pretrained:
    rows: np.ndarray
    vectors: np.ndarray
    frozen: bool

    def install(self, table: torch.nn.Parameter) -> None:
        table.detach()[torch.from_numpy(self.rows)] = torch.from_numpy(self.vectors)
        table.requires_grad_(not self.frozen)


class EmbeddingStart(NamedTuple):
    """What an embedding layer starts from, besides noise."""

    vectors: str | None = None
    freeze_vectors: bool = False
    bayes_start: float | None = None


def starting_words(vocabulary: Vocabulary, max_words: int, start: EmbeddingStart) -> tuple[Lexicon, Pretrained | None]:
    """With pretrained vectors, up to `max_words` of the file's other words are kept too."""
    common = min(max_words, len(vocabulary))
    if start.vectors is None:
        return Lexicon(vocabulary, common, Spellings.of([])), None
    words, vectors = WordVectors.read(start.vectors, _WORDS_READ).as_tokens(vocabulary.lowercase)
    found = words.table.find(vocabulary.first(common).spellings.hashes())
    shared = np.flatnonzero(found >= 0)
    if not len(shared):
        raise InputError(f"{start.vectors} has none of the words of the training texts")
    others = np.setdiff1d(np.arange(len(words)), found)[:max_words]
    lexicon = Lexicon(vocabulary, common, words.spellings.take(others))
    rows = 1 + np.concatenate([shared, lexicon.common + np.arange(len(others))])
    vectors = vectors[np.concatenate([found[shared], others])]
    scale = _SPREAD / max(float(np.sqrt(np.square(vectors, dtype=np.float64).mean())), 1e-30)
    return lexicon, Pretrained(rows, vectors * scale, start.freeze_vectors)
