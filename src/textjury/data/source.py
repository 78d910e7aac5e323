"""Where rows come from, and how the user says to read them. The command line imports this, so Polars stays out."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from xopen import xopen

from textjury.data.names import USUAL, plain
from textjury.runtime.errors import InputError

InputFormat = Literal["csv", "tsv", "json", "jsonl", "parquet", "excel", "fasttext", "lines"]
OutputFormat = Literal["csv", "tsv", "json", "jsonl", "parquet", "excel"]

BATCH_ROWS = 16_384
_SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".xlsx": "excel",
}
_PACKINGS = {".gz": "gz", ".zst": "zst", ".zstd": "zst", ".bz2": "bz2", ".xz": "xz"}


def packing_by_name(path: Path) -> Any:
    return _PACKINGS.get(path.suffix.lower())


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if packing_by_name(path) else path


def format_by_name(path: Path) -> str | None:
    return _SUFFIXES.get(unpacked_name(path).suffix.lower())


@dataclass(frozen=True)
class Source:
    """A file, a folder, or `-` for standard input. A setting left as None is worked out from the content."""

    path: Path
    format: InputFormat | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    header: bool | None = None
    expected: tuple[str, ...] = ()  # column names, beside the usual ones, by which to know the header
    numbered: bool = False  # add the column ROW_NUMBER, where the format has titles and blank rows to count
    labelled: bool = False  # it must hold labels, and so cannot be plain lines
    raw: bool = False  # add the column RAW, where rows are lines of text
    is_part: bool = False  # one of several, which may then be empty

    def __str__(self) -> str:
        return "standard input" if self.is_stdin else str(self.path)

    @property
    def is_stdin(self) -> bool:
        return str(self.path) == "-"

    @property
    def known_names(self) -> frozenset[str]:
        return USUAL | {plain(name) for name in self.expected}

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The content, unpacked. The file is opened by number, so that its content decides that, and not its name."""
        with (
            open(sys.stdin.fileno() if self.is_stdin else self.path, "rb", closefd=not self.is_stdin) as named,
            open(named.fileno(), "rb", closefd=False) as file,
        ):
            unpacked = xopen(file, "rb", threads=0)
            yield file if unpacked is file else io.BufferedReader(_Unpacked(unpacked, self), 2**16)


@dataclass
class Layout:
    """What a source turned out to be, beside its rows. It is known from the first batch on."""

    format: str = ""
    header: bytes = b""  # of a CSV file, as it stood
    metadata: dict[str, str] = field(default_factory=dict)  # of a Parquet file
    needed: tuple[str, ...] = ()  # the reader's caller may name the only keys of JSON lines that are worth parsing


class _Unpacked(io.RawIOBase):
    """Each kind of compression has errors of its own. Here they become one."""

    def __init__(self, stream: Any, source: Source) -> None:
        self._stream, self._source = stream, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._stream.readinto(buffer)
        except Exception as error:
            raise InputError(f"{self._source} is a damaged compressed file ({error}).") from None
