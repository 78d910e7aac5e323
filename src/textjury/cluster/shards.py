"""Which files of a folder are shards, and where each one's answers go."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from textjury.data.names import listed
from textjury.data.source import OutputFormat, Source, format_by_name
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")


def find_shards(data: Source, output_format: OutputFormat | None) -> dict[Path, Path]:
    """For each shard, the name of its answers within the output folder."""
    if data.is_stdin:
        raise InputError("With --ray, DATA must be a folder of shards that every node can read.")
    root, names = (
        (data.path, _files_in(data.path)) if data.path.is_dir() else (data.path.parent, [Path(data.path.name)])
    )
    names = [name for name in names if (root / name).stat().st_size]  # Spark leaves empty files for empty partitions
    tables = [name for name in names if data.format or format_by_name(name)]
    if not tables:
        raise InputError(f"{data} has no Parquet, CSV or JSON shards. If their names do not say so, use --format.")
    if len(tables) < len(names):
        log.warning("Left out files that are not named as tables: %s.", listed(sorted(set(names) - set(tables))))
    shards = {(root / name).absolute(): _answers_name(name, output_format) for name in tables}
    if len(set(shards.values())) < len(shards):
        raise InputError(f"{data} has shards that differ only in their format. Rename them, or drop --output-format.")
    return shards


def _answers_name(shard: Path, output_format: OutputFormat | None) -> Path:
    if output_format is None and format_by_name(shard):
        return shard
    name = shard.name.removesuffix(".gz")
    stem = Path(name).stem if format_by_name(shard) else name
    return shard.with_name(f"{stem}.{'xlsx' if output_format == 'excel' else output_format or 'csv'}")


def _files_in(folder: Path) -> list[Path]:
    """Relative paths, without the hidden files and the likes of _SUCCESS that writers of shards leave."""
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "_")):
            found += [path.name / inner for inner in _files_in(path)] if path.is_dir() else [Path(path.name)]
    return found


def check_folder(output: Path, shards: dict[Path, Path], data: Path) -> None:
    if output.is_file() or format_by_name(output):
        raise InputError(f"With --ray, -o names a folder, which gets one file for each shard, not the file {output}.")
    written = {(output / name).resolve() for name in shards.values()}
    if output.resolve().is_relative_to(data.resolve()) or written & {shard.resolve() for shard in shards}:
        raise InputError(f"{output} is also the input. Write to another folder.")
    if output.is_dir() and (others := set(_files_in(output)) - set(shards.values())):
        raise InputError(
            f"{output} holds files that would be mistaken for this run's answers: {listed(sorted(others), 3)}. "
            "Write to another folder."
        )


@contextmanager
def staged(output: Path, names: list[Path]) -> Iterator[Path]:
    """A hidden folder for these files, which move to `output` only if the block succeeds."""
    is_new = not output.exists()
    output.mkdir(exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".textjury-", dir=output.absolute(), ignore_cleanup_errors=True) as folder:
            Path(folder).chmod(output.stat().st_mode)  # Ray's workers may run as another user
            for name in names:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
            yield Path(folder)
            for name in names:
                (output / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(output / name)
    finally:
        if is_new:
            with suppress(OSError):
                output.rmdir()  # only if it is empty
