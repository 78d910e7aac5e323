"""Fitting a model into a file of a given size."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from textjury.model.familiarity import SHARE_OF_FILE
from textjury.model.metadata import Metadata, Summary
from textjury.runtime.arrays import Arrays, size_of
from textjury.runtime.errors import InputError
from textjury.spec.jury import Jury
from textjury.training.calibration import Calibration, weigh_members
from textjury.training.folds import Folds
from textjury.training.members import JuryMember
from textjury.training.scores import ClassScores
from textjury.training.summary import scored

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
    metadata: Metadata, shared: Arrays, members: list[JuryMember], calibration: Calibration, folds: Folds, jury: Jury
) -> tuple[Arrays, list[JuryMember], Calibration, Summary]:
    """The best that fits: all members pruned hard, or fewer, without the bulkiest for their share, pruned less.

    The last fold judges each choice, with the members as they were fitted without it.
    """
    most, summary = metadata.settings.max_size or 0, metadata.summary
    # The names of a file's columns are recorded later. A table has one for each label.
    fixed = len(repr(metadata.labels.classes).encode()) * metadata.labels.is_table
    fixed += len(msgspec.json.encode(msgspec.json.encode(metadata).decode())) + _SPARE_BYTES
    rows = folds.rows[-1] if folds.rows else np.arange(0)
    judges = folds.held_out.take(np.arange(len(folds.held_out) - len(rows), len(folds.held_out)))

    def size(shared: Arrays, members: Sequence[JuryMember], calibration: Calibration) -> int:
        parts = [shared, calibration.arrays, *(member.arrays for member in members if member.share)]
        # The three arrays that tell unfamiliar texts are made last, in proportion to the others.
        headers = _HEADER_BYTES_PER_ARRAY * (sum(map(len, parts)) + 3)
        return fixed + headers + int((1 + SHARE_OF_FILE) * sum(map(size_of, parts)))

    def pruned(share: float, names: Sequence[str]) -> tuple[Arrays, list[JuryMember]]:
        words = shared["vocabulary.words"]
        end = words[: int(most * _VOCABULARY_SHARE) if share else 0].tobytes().rfind(b"\n") + 1
        samples = {name: shared[name][: int(len(shared[name]) * share)] for name in ("phrases", "fingerprints")}
        return shared | samples | {"vocabulary.words": words[:end]}, [
            replace(m, arrays=m.method.prune(m.arrays, share)) if m.name in names else replace(m, share=0)
            for m in members
        ]

    def judged(
        shared: Arrays, members: Sequence[JuryMember], share: float
    ) -> tuple[list[JuryMember], Calibration, float]:
        words = int(np.count_nonzero(shared["vocabulary.words"] == ord("\n")))
        rescored = [replace(m, scores=_trial_scores(m, share, words, rows)) if m.share else m for m in members]
        kept, own = weigh_members(rescored, judges, jury, metadata.at_least_one)
        return kept, own, ClassScores.of(own.predictions, judges.truth).micro_f1

    if size(shared, members, calibration) <= most:
        return shared, members, calibration, msgspec.structs.replace(summary, size_cost=0.0)
    leanest_first = [m.name for m in sorted((m for m in members if m.share), key=lambda m: size_of(m.arrays) / m.share)]
    options = []
    for count in range(1, len(leanest_first) + 1):
        # A pruned model's curves may take more room than the whole one's did, and then it is pruned further.
        names, curves, ceiling = leanest_first[:count], calibration, 1.0
        while ceiling:
            low, high = 0.0, ceiling
            for _ in range(16):
                share = (low + high) / 2
                low, high = (share, high) if size(*pruned(share, names), curves) <= most else (low, share)
            if ceiling := low:
                arrays, kept = pruned(low, names)
                kept, curves, score = judged(arrays, kept, low)
                if size(arrays, kept, curves) <= most:
                    options.append((arrays, kept, curves, score))
                    break
    if not options:
        least = size(*pruned(0, leanest_first[:1]), calibration) / (1 - _VOCABULARY_SHARE)
        raise InputError(f"this model cannot fit in {most:,} bytes: allow more than {least:,.0f}")
    arrays, kept, calibration, score = max(options, key=lambda option: option[3])
    parts = tuple(
        msgspec.structs.replace(part, weight=member.share, bytes=size_of(member.arrays) if member.share else 0)
        for part, member in zip(summary.members, kept, strict=True)
    )
    summary = msgspec.structs.replace(summary, members=parts)
    if summary.score is not None:
        summary = scored(summary, calibration.predictions, judges, summary.note)
        summary = msgspec.structs.replace(summary, size_cost=judged(shared, members, 1)[2] - score)
    return arrays, kept, calibration, summary


def _trial_scores(member: JuryMember, share: float, words: int, rows: np.ndarray) -> np.ndarray:
    """Those of a member that is cut to `share` of its size, and knows only so many words."""
    assert member.task
    if not len(rows):
        return member.scores
    corpus = member.task.corpus.take(rows)
    if not member.preprocessing.changes_tokens:  # one that does has a vocabulary of its own
        unknown = corpus.spellings(np.arange(words, corpus.distinct_words))
        corpus = replace(corpus, vocabulary=corpus.vocabulary.first(words), unknown=unknown)
    arrays = member.trial_arrays if share == 1 else member.method.prune(member.trial_arrays, share)
    return member.method.member(arrays, corpus.vocabulary, member.task.targets.outputs).scores(corpus)
