"""Predicting shards into a folder, a file for each, on one machine or on many.

A shard's file appears whole or not at all. A receipt then notes what it was made from, so a later run can skip it.
"""

import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from textjury.data.names import counted, listed
from textjury.data.pipeline import ahead_across
from textjury.data.predictions import Predictor, Progress
from textjury.data.source import Source, format_by_name, unpacked_name
from textjury.data.sources import expand, files_under
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Shard:
    source: Source
    target: Path
    receipt: Path
    stamp: str  # of the model, the options and the source's file

    def finished(self) -> Counter[str] | None:
        """The counts of an earlier run that wrote the same answers."""
        with suppress(OSError, ValueError, KeyError):
            receipt = json.loads(self.receipt.read_bytes())
            if (receipt["stamp"], receipt["bytes"]) == (self.stamp, self.target.stat().st_size):
                return Counter(receipt["counts"])
        return None

    def write(self, predictor: Predictor) -> Counter[str]:
        [counts] = one_by_one(predictor, [self])
        return counts

    def note(self, counts: Counter[str]) -> None:
        receipt = {"stamp": self.stamp, "bytes": self.target.stat().st_size, "counts": counts}
        with atomic_write(self.receipt) as file:
            file.write(json.dumps(receipt).encode())


Run = Callable[[Predictor, list[Shard]], Iterable[Counter[str]]]


def one_by_one(predictor: Predictor, shards: list[Shard]) -> Iterator[Counter[str]]:
    """They are finished in order, but the model goes on to the next while one is put on disk."""
    plans = ahead_across(predictor.plan([shard.source], shard.target) for shard in shards)
    for shard, (write, batches) in zip(shards, plans, strict=True):
        shard.receipt.unlink(missing_ok=True)
        shard.note(counts := write(batches))
        yield counts


def predict_shards(
    predictor: Predictor,
    data: Sequence[Path],
    sources: Sequence[Source],
    folder: Path,
    format: str | None,
    request: str,
    progress: Progress,
    run: Run = one_by_one,
) -> Counter[str]:
    """`sources` are those of `data`. `request` stands for the model and options: if it differs, none is skipped."""
    names = _names(data, sources, format, filtering=predictor.keep is not None)
    _check_folder(folder, names, data, sources)
    predictor = predictor.for_columns_in(sources)

    shards = []
    folder.mkdir(exist_ok=True)
    for source, name in zip(sources, names, strict=True):
        source, status = replace(source, path=source.path.absolute(), is_part=True), source.path.stat()
        stamp = hashlib.sha256(ascii((request, predictor.text, status.st_size, status.st_mtime_ns)).encode())
        receipt = folder.absolute() / ".textjury" / f"{hashlib.sha256(bytes(name)).hexdigest()[:32]}.json"
        shards.append(Shard(source, folder.absolute() / name, receipt, stamp.hexdigest()))
    for parent in {path.parent for shard in shards for path in (shard.target, shard.receipt)}:
        parent.mkdir(parents=True, exist_ok=True)

    counts: Counter[str] = Counter()
    waiting = []
    for shard in shards:
        if (earlier := shard.finished()) is None:
            waiting.append(shard)
        counts.update(earlier)
    if done := len(shards) - len(waiting):
        log.info("Skipping %s that an earlier run finished with the same model and options.", counted(done, "shard"))
    try:
        for own in run(predictor, waiting) if waiting else ():
            counts.update(own)
            done += 1
            progress("predicting", done / len(shards), counted(done, "shard"))
    finally:
        if 0 < done < len(shards):
            log.warning(
                "Only %s of %s are finished. The same command goes on from there.", done, counted(len(shards), "shard")
            )
    log.info("Wrote %s to %s.", counted(len(shards), "shard"), folder)
    return counts


def _names(data: Sequence[Path], sources: Sequence[Source], format: str | None, filtering: bool) -> list[Path]:
    """For each shard, the name of its answers within the output folder."""
    for source in sources:
        if source.is_stdin or not source.path.is_file():
            problem = (
                "is not a file or a folder of tables" if source.is_stdin or source.path.exists() else "does not exist"
            )
            raise InputError(f"To write a folder, DATA must be shards, but {source} {problem}.")
    root = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in expand(data)])  # noqa: PTH100
    names = []
    for source in sources:
        name, named = Path(os.path.relpath(source.path, root)), format_by_name(source.path)
        if format or not (named or (filtering and source.format not in ("parquet", "excel"))):
            stem = unpacked_name(name).stem if named else unpacked_name(name).name
            kind = format or (source.format if source.format in ("jsonl", "parquet", "tsv") else "csv")
            name = name.with_name(f"{stem}.{'xlsx' if kind == 'excel' else kind}")
        names.append(name)
    if len(set(names)) < len(names):
        raise InputError("Some shards differ only in their format. Rename them, or drop --output-format.")
    return names


def _check_folder(folder: Path, names: list[Path], data: Sequence[Path], sources: Sequence[Source]) -> None:
    if folder.is_file() or (format_by_name(folder) and not folder.is_dir()):
        raise InputError(f"Here -o names a folder, which gets one file for each shard, not the file {folder}.")
    written = {(folder / name).resolve() for name in names}
    inside = any(folder.resolve().is_relative_to(path.resolve()) for path in expand(data))
    if inside or written & {source.path.resolve() for source in sources}:
        raise InputError(f"{folder} is also the input. Write to another folder.")
    present = {path.relative_to(folder) for path in files_under(folder, (".", "_"))} if folder.is_dir() else set()
    if others := present - set(names):
        raise InputError(
            f"{folder} holds files that would be mistaken for this run's answers: {listed(sorted(others), 3)}. "
            "Write to another folder."
        )
