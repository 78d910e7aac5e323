"""The words that a model knows."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from textjury.runtime.arrays import Arrays, checked
from textjury.runtime.errors import ModelFileError
from textjury.text.characters import FOLDING, stands_alone
from textjury.text.key_table import KeyTable
from textjury.text.spellings import SLACK, Spellings


class Vocabulary:
    """Folded words, commonest first. A word's number is its place in that order."""

    def __init__(self, spellings: Spellings, lowercase: bool = True, folding: int = FOLDING) -> None:
        self.spellings = spellings
        self.lowercase = lowercase
        self.folding = folding

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def table(self) -> KeyTable:
        """From the hash of a spelling to its number."""
        return KeyTable(self.spellings.hashes())

    @cached_property
    def is_word(self) -> np.ndarray:
        return self.spellings.are_words()

    def join(self, numbers: Iterable[int]) -> str:
        """The words as people write them: composed, and without spaces in scripts that have none."""
        words = [self.spellings[number] for number in numbers]
        return unicodedata.normalize("NFC", ("" if all(map(stands_alone, words)) else " ").join(words))

    def first(self, count: int) -> Vocabulary:
        spellings = Spellings(self.spellings.data, self.spellings.bounds[: count + 1])
        return Vocabulary(spellings, self.lowercase, self.folding)

    def arrays(self) -> Arrays:
        """Words hold no white space, so a line break ends each."""
        data, bounds = self.spellings.data, self.spellings.bounds
        words = np.insert(data[: bounds[-1]], bounds[1:], ord("\n"))
        return {"words": words, "folding": np.array([self.folding], np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, lowercase: bool) -> Vocabulary:
        lines = checked(arrays, "words", np.uint8, None)
        if len(lines) >= 2**31 - SLACK:
            raise ModelFileError("the vocabulary is too large")
        folding = int(checked(arrays, "folding", np.uint8, 1)[0]) if "folding" in arrays else 1
        if not 1 <= folding <= FOLDING:
            raise ModelFileError("its words are folded in a way that this textjury does not know. Upgrade textjury")
        breaks = lines == ord("\n")
        ends = np.flatnonzero(breaks)
        bounds = np.concatenate([[0], ends - np.arange(len(ends))]).astype(np.int32)
        return cls(Spellings(np.pad(lines[~breaks], (0, SLACK)), bounds), lowercase, folding)
