"""What the tokenizer knows about each Unicode character: what it folds to, and what kind of thing that is."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

# Kinds. ALONE is a token by itself: an ideograph, a Thai letter, an emoji. REPEAT is punctuation after its like.
# DOT is a mark, except on an i, where it is ignored.
SPACE, LETTER, PUNCTUATION, APOSTROPHE, ALONE, REPEAT, MARK, IGNORED, DOT = range(9)

# A model reads texts with the folding that it was trained with. The first lacked `_fold_alike` and `_ignore_optional`.
FOLDING = 2

TABLE_SIZE = 0x20000  # beyond it lie only ideographs, invisible tags and private characters

_KIND_OF_CATEGORY = {"L": LETTER, "N": LETTER, "M": MARK, "Z": SPACE, "Cc": SPACE, "Cs": SPACE, "Cf": IGNORED}
_SCRIPTS_WITHOUT_SPACES = [
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0xA4CF),  # Chinese, Japanese, Yi
    (0xF900, 0xFAFF),  # more ideographs
]
_OPTIONAL_MARKS = [
    (0x0591, 0x06FF),
    (0x08D3, 0x08FF),
]  # the vowel marks of Hebrew and Arabic, and the hamza on a letter
_APOSTROPHES = "\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bb\u02bc"
_QUOTES = "\u201c\u201d\u201e\u201f\u00ab\u00bb"
_TATWEEL, _DOT_ABOVE, _DOTLESS_I = 0x0640, 0x0307, 0x0131


class CharacterTable(NamedTuple):
    """Character `c` folds to `folds[starts[c]:starts[c + 1] - 1]`."""

    starts: np.ndarray
    folds: np.ndarray
    kinds: np.ndarray
    mark_order: np.ndarray  # the canonical combining class


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def _text(code_points: np.ndarray) -> str:
    return code_points.astype(np.int32).tobytes().decode("utf-32-le", "surrogatepass")


def _kinds(characters: str) -> np.ndarray:
    categories = list(map(unicodedata.category, characters))
    kind_of = {name: _KIND_OF_CATEGORY.get(name, _KIND_OF_CATEGORY.get(name[0], ALONE)) for name in set(categories)}
    kinds = np.fromiter(map(kind_of.__getitem__, categories), np.uint8)
    for first, last in _SCRIPTS_WITHOUT_SPACES:
        block = kinds[first : last + 1]
        block[block == LETTER] = ALONE
    kinds[:128][kinds[:128] == ALONE] = PUNCTUATION
    kinds[ord("'")] = APOSTROPHE
    kinds[0x200B] = SPACE  # the zero-width space
    kinds[0xFE00:0xFE10] = IGNORED  # variation selectors: a heart is a heart in any style
    return kinds


def _fold_alike(folds: np.ndarray, lowercase: bool) -> None:
    folds[np.isin(folds, _code_points(_APOSTROPHES))] = ord("'")
    folds[np.isin(folds, _code_points(_QUOTES))] = ord('"')
    if lowercase:  # I is the capital of i in English and of the dotless i in Turkish, so all are one letter
        folds[folds == _DOTLESS_I] = ord("i")


def _ignore_optional(kinds: np.ndarray, lowercase: bool) -> None:
    for first, last in _OPTIONAL_MARKS:
        block = kinds[first : last + 1]
        block[block == MARK] = IGNORED
    kinds[_TATWEEL] = IGNORED
    if lowercase:
        kinds[_DOT_ABOVE] = DOT


@cache
def character_table(lowercase: bool, folding: int) -> CharacterTable:
    """Folding is compatibility decomposition (NFKD), then case folding."""
    codes = np.arange(TABLE_SIZE)
    # One call folds every character, as a NUL after each keeps them apart.
    separated = _text(np.column_stack([np.maximum(codes, 1), np.zeros_like(codes)]))
    folded = unicodedata.normalize("NFKD", separated.replace("’", "'").replace("´", "'"))
    if lowercase:
        folded = unicodedata.normalize("NFKD", folded.casefold())
    folds = _code_points(folded).copy()
    starts = np.concatenate([[0], np.flatnonzero(folds == 0) + 1]).astype(np.int32)
    characters = _text(codes)
    kinds = _kinds(characters)
    marks = np.flatnonzero(kinds == MARK)
    mark_order = np.zeros(TABLE_SIZE, np.uint8)
    mark_order[marks] = [unicodedata.combining(characters[mark]) for mark in marks]
    if folding > 1:
        _fold_alike(folds, lowercase)
        _ignore_optional(kinds, lowercase)
    return CharacterTable(starts, folds, kinds, mark_order)


def stands_alone(word: str) -> bool:
    """Whether a token is one character of a script without spaces, or an emoji."""
    return word >= chr(TABLE_SIZE) or (bool(word) and character_table(True, FOLDING).kinds[ord(word[0])] == ALONE)
