"""Fitting a model into a file of a given size."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from textjury.model.metadata import Record
from textjury.model.panel import Panel
from textjury.runtime.arrays import size_of
from textjury.runtime.errors import InputError
from textjury.text.encoding import encode
from textjury.training.calibration import Ballot, Examiner
from textjury.training.draft import Draft

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_HEADER_BYTES_PER_ARRAY = 120
_SPARE_BYTES = 1_000  # for the checksum, and the names of the training file's columns
_VOCABULARY_SHARE = 0.25


def parse_size(size: str | int | None) -> int | None:
    if size is None:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]i?|)b?", str(size).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"max_size must be a size such as '2MB' or '500kB', or a number of bytes, not {size!r}")
    return int(float(match[1]) * _UNITS[match[2]])


def fit_within(
    most: int, record: Record, final: Draft, trial: Draft, examiner: Examiner, texts: Sequence[str], rows: np.ndarray
) -> tuple[Draft, float | None]:
    """The best draft that fits, and the score that this costs.

    `trial` was fitted without `rows`, whose `texts` judge each choice: all members pruned hard, or fewer members,
    without the bulkiest for their share of the vote, pruned less.
    """
    fixed = len(msgspec.json.encode(msgspec.json.encode(record).decode())) + _SPARE_BYTES

    def size(draft: Draft) -> int:
        arrays = draft.arrays()
        return fixed + size_of(arrays) + _HEADER_BYTES_PER_ARRAY * len(arrays)

    def examined(draft: Draft) -> Ballot:
        seated, outputs = draft.ballot.seated, examiner.targets.outputs
        if not len(rows):
            return examiner.ballot(np.empty((len(seated), 0, outputs), np.float32), rows, seated)
        panel = Panel(draft.preprocessings, draft.seated, draft.arrays(), outputs, "auto")
        return examiner.ballot(np.stack(list(panel.scores(encode(texts, panel.vocabulary)))), rows, seated)

    if size(final) <= most:
        return final, 0.0
    bulk = [size_of(final.members[number]) for number in final.ballot.seated] / final.ballot.shares
    leanest_first, word_bytes, options = final.ballot.seated[np.argsort(bulk)], int(most * _VOCABULARY_SHARE), []
    for count in range(1, len(leanest_first) + 1):
        seated, low, high = np.sort(leanest_first[:count]), 0.0, 1.0
        for _ in range(16):
            share = (low + high) / 2
            low, high = (share, high) if size(final.pruned(share, word_bytes, seated)) <= most else (low, share)
        if low:
            ballot = examined(
                trial.pruned(low, word_bytes, seated) if len(rows) else final.pruned(low, word_bytes, seated)
            )
            options.append(replace(final.pruned(low, word_bytes, seated), ballot=ballot))
    options = [option for option in options if size(option) <= most]
    if not options:
        least = size(final.pruned(0, 0, leanest_first[:1])) / (1 - _VOCABULARY_SHARE)
        raise InputError(f"this model cannot fit in {most:,} bytes: allow more than {least:,.0f}")
    best = max(options, key=lambda option: option.ballot.score or 0)
    return best, None if best.ballot.score is None else (examined(trial).score or 0) - best.ballot.score
