"""Splitting text of any script into folded words."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from textjury.runtime.errors import InputError
from textjury.runtime.jit import helper, kernel
from textjury.runtime.limits import MAX_TEXT_BYTES
from textjury.text.characters import (
    ALONE,
    APOSTROPHE,
    DOT,
    FOLDING,
    IGNORED,
    LETTER,
    MARK,
    PUNCTUATION,
    REPEAT,
    SPACE,
    TABLE_SIZE,
    CharacterTable,
    character_table,
)
from textjury.text.spellings import SLACK, Spellings
from textjury.text.utf8 import as_utf8

_MOST_MARKS = 30  # Unicode's own limit for stream-safe text; marks past it keep their written order
_SMALL_I = ord("i")  # in a kernel, `ord` would compile the machinery of strings


def _step(earlier: int, previous: int, kind: int) -> tuple[int, int]:
    """From the last three kinds: the change in the number of tokens, and whether the character is kept."""
    if kind == SPACE:
        return 0, 0
    if kind == REPEAT:
        return 0, int(previous != REPEAT)  # "!!" and "!!!!" are one word
    if (earlier, previous, kind) == (LETTER, APOSTROPHE, LETTER):
        return -1, 1  # the apostrophe of "don't" turns out not to have started a token
    return int(not previous == kind == LETTER), 1


# A table rather than branches: word lengths are unpredictable, and a mispredicted branch costs more than a word.
_STEPS = np.array([_step(*kinds) for kinds in product(range(8), repeat=3)], np.int8)


def split(texts: Sequence[str], lowercase: bool, folding: int = FOLDING) -> tuple[Spellings, np.ndarray]:
    """Every token of every text, and the offsets at which each text's tokens start."""
    return _split(texts, character_table(lowercase, folding), np.empty(0, np.int32))


def fold(word: str, lowercase: bool) -> str:
    """A word of a list, as the tokenizer would spell it."""
    tokens = split([word], lowercase)[0]
    return "".join(tokens[number] for number in range(len(tokens)))


def token_spans(text: str, lowercase: bool, folding: int = FOLDING) -> np.ndarray:
    """[tokens, 2]: where each token starts and ends in `text`."""
    data = np.frombuffer(text.encode("utf-8", "replace"), np.uint8)
    table = character_table(lowercase, folding)
    origins = np.empty(_room(data, table.starts), np.int32)
    bounds = _split([text], table, origins)[0].bounds
    character_at = np.cumsum(data & 0xC0 != 0x80) - 1
    return np.column_stack([character_at[origins[bounds[:-1]]], character_at[origins[bounds[1:] - 1]] + 1])


def _split(texts: Sequence[str], table: CharacterTable, origins: np.ndarray) -> tuple[Spellings, np.ndarray]:
    data, sizes = as_utf8(texts)
    if len(data) > MAX_TEXT_BYTES:
        check_size(sizes.max())
    folded, bounds, offsets = scan(data, sizes, table, origins)
    return Spellings(folded, bounds), offsets


def check_size(size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(f"a text is longer than the limit of {MAX_TEXT_BYTES >> 20} MiB: split it into parts")


@helper
def _decode(data: np.ndarray, at: int) -> tuple[int, int]:
    """The character of two or more bytes that starts at `data[at]`, and its size."""
    lead = data[at]
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> size)
    for step in range(1, size):
        code = code << 6 | data[at + step] & 0x3F
    return code, size


@helper
def _write(folded: np.ndarray, end: int, code: int) -> int:
    """Append a character as UTF-8, and return the new end."""
    if code < 0x80:
        folded[end] = code
        return end + 1
    tail = 1 + (code >= 0x800) + (code >= 0x10000)
    folded[end] = 0xFF80 >> tail | code >> 6 * tail
    for step in range(1, tail + 1):
        folded[end + step] = 0x80 | code >> 6 * (tail - step) & 0x3F
    return end + tail + 1


@kernel
def _room(data: np.ndarray, fold_starts: np.ndarray) -> int:
    """Bytes enough for `data` once folded. Tokens are never more than bytes."""
    room = len(data) + SLACK
    for at in range(0, len(data), 64):
        block, high = data[at : at + 64], np.uint8(0)
        for place in range(len(block)):
            high |= block[place]
        for place in range(len(block) if high >= 0xC0 else 0):
            if block[place] >= 0xC0:
                code = min(_decode(data, at + place)[0], TABLE_SIZE - 1)
                room += 4 * (fold_starts[code + 1] - fold_starts[code] - 1)
    return room


@helper
def _write_mark(folded: np.ndarray, end: int, run_start: int, mark: int, mark_order: np.ndarray) -> int:
    """Add a mark to the run of marks at `folded[run_start:end]`, in canonical order."""
    place = end
    while mark_order[mark] and place > max(run_start, end - 4 * _MOST_MARKS):
        before = place - 1
        while folded[before] < 0xC0:
            before -= 1
        if mark_order[_decode(folded, before)[0]] <= mark_order[mark]:
            break
        place = before
    size = _write(folded, end, mark) - end
    for at in range(end - 1, place - 1, -1):
        folded[at + size] = folded[at]
    _write(folded, place, mark)
    return end + size


@helper
def _advance(history: int, kind: int, repeated: bool) -> tuple[int, int, int]:
    """Shift a kind into the last three, and look up its `_step`."""
    history = (history << 3 | (REPEAT if repeated & (kind == PUNCTUATION) else kind)) & 0x1FF
    return history, _STEPS[np.uint64(history), 0], _STEPS[np.uint64(history), 1]


@kernel
def scan(
    data: np.ndarray, sizes: np.ndarray, table: CharacterTable, origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The spellings of the tokens of the UTF-8 texts in `data`, and the offsets at which each text's tokens start.

    If `origins` is not empty, it gets the place in `data` of each folded byte.
    """
    fold_starts, folds, kinds, mark_order = table
    room = _room(data, fold_starts)
    folded, bounds, offsets = np.empty(room, np.uint8), np.empty(room, np.int32), np.empty(len(sizes) + 1, np.int64)
    at = end = count = 0
    for text in range(len(sizes)):
        offsets[text] = count
        stop = at + sizes[text]
        history = previous = 0
        marks_start = marks_end = -1
        while at < stop:
            # Unsigned indices spare the test for a negative one, which is half the work of this loop.
            while at < stop and data[np.uint64(at)] < 0x80:
                byte = data[np.uint64(at)]
                history, started, kept = _advance(history, kinds[byte], byte == previous)
                bounds[np.uint64(count)] = end
                folded[np.uint64(end)] = folds[np.uint64(2 * byte)]
                if len(origins):
                    origins[end] = at
                count, end, at, previous = count + started, end + kept, at + 1, byte
            if at == stop:
                break
            source, size = _decode(data, at)
            listed, first_byte = source < TABLE_SIZE, end
            for fold in range(fold_starts[source], fold_starts[source + 1] - 1) if listed else range(1):
                code = folds[fold] if listed else source
                kind = kinds[code] if code < TABLE_SIZE else IGNORED if code >> 16 == 0xE else ALONE
                if kind == DOT:
                    kind = IGNORED if previous | 0x20 == _SMALL_I else MARK
                if kind == MARK and history & 7 != SPACE:
                    marks_start = marks_start if marks_end == end else end
                    end = marks_end = _write_mark(folded, end, marks_start, code, mark_order)
                elif kind < MARK:
                    history, started, kept = _advance(history, kind, code == previous)
                    bounds[count] = end
                    count, previous = count + started, code
                    end = _write(folded, end, code) if kept else end
            for place in range(first_byte, end if len(origins) else 0):
                origins[place] = at
            at += size
    offsets[len(sizes)], bounds[count] = count, end
    return folded, bounds[: count + 1], offsets
