"""Which files the DATA arguments stand for: files, globs, and folders of shards or of texts."""

import glob
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from textjury.data.names import listed
from textjury.data.source import Source, format_by_name
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

_SYSTEM_FILES = {"Thumbs.db", "desktop.ini", "__MACOSX"}


def expand(paths: Sequence[Path]) -> list[Path]:
    """With each glob replaced by its matches, as Windows' shells and quotes leave that to the program."""
    found = []
    for path in paths:
        matches = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
        found += [Path(match) for match in matches if not Path(match).name.startswith("_")] or [path]
    return found


def find_sources(paths: Sequence[Path], like: Source) -> list[Source]:
    """One source for each file or shard, read as `like` says. A folder of texts is one source."""
    found = [shard for path in expand(paths) for shard in _shards(path, like) or [path]]
    places: set[Path] = set()
    for path in found:
        if path.resolve() in places:
            raise InputError(f"{path} is named twice, so its rows would count twice. Name it once.")
        places.add(path.resolve())
    return [replace(like, path=path, is_part=len(found) > 1) for path in found]


def _shards(folder: Path, like: Source) -> list[Path]:
    """Empty, unless this is a folder of tables."""
    if str(folder) == "-" or not folder.is_dir():
        return []
    # Spark and its kin leave _SUCCESS and _temporary, and empty files for empty partitions.
    files = [path for path in files_under(folder, (".", "_")) if path.stat().st_size]
    tables = [path for path in files if like.format or format_by_name(path)]
    others = sorted(path.relative_to(folder) for path in set(files) - set(tables))
    if tables and len(others) > len(tables) + 3:  # more than a README and a licence
        raise InputError(
            f"{folder} holds both tables, such as {tables[0].relative_to(folder)}, and texts, such as {others[0]}. "
            "Name the tables themselves, or move them out."
        )
    if tables and others:
        log.warning("Left out files that are not named as tables: %s.", listed(others))
    return tables


def files_under(folder: Path, hidden: tuple[str, ...] = (".",)) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(hidden) or path.name in _SYSTEM_FILES:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from files_under(path, hidden)
