"""Where rows come from, and how the user says to read them. The command line imports this, so Polars stays out."""

import codecs
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal

from isal import igzip

from textjury.data.names import USUAL, plain
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

InputFormat = Literal["csv", "tsv", "json", "jsonl", "parquet", "excel", "fasttext", "lines"]
OutputFormat = Literal["csv", "tsv", "json", "jsonl", "parquet", "excel"]

BLOCK_SIZE = 4 * 2**20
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


def format_by_name(path: Path) -> str | None:
    return _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)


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
        """The content, unpacked if it is gzip."""
        with open(sys.stdin.fileno() if self.is_stdin else self.path, "rb", closefd=not self.is_stdin) as file:
            yield io.BufferedReader(igzip.GzipFile(fileobj=file)) if file.peek().startswith(b"\x1f\x8b") else file


def decoded(file: BinaryIO, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding, newline="")
    except LookupError:
        raise InputError(f"--encoding: '{encoding}' is not a text encoding. Try cp1252 or utf-16.") from None


def wrong_encoding(name: object, encoding: str) -> InputError:
    return InputError(f"{name} is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16.")


class TextBlocks:
    """A text as blocks of whole lines in UTF-8. `head`, the first block, can be looked at before the reading starts."""

    def __init__(self, file: io.BufferedReader, source: Source) -> None:
        self.source = source
        self._text = decoded(file, source.encoding)
        # Most files need no recoding, which would cost as much as parsing them.
        as_it_is = self._text.encoding == "utf-8-sig" and b"\n" in file.peek()
        self._stream: IO[Any] = file if as_it_is else self._text
        self._ended = False
        self._first = self._read_block().removeprefix(codecs.BOM_UTF8)
        self.head = codecs.getincrementaldecoder("utf-8")().decode(self._first)  # an endless line may be cut anywhere
        if self.head.count("\0", 0, 20) > 6:  # UTF-16 can pass for UTF-8
            raise wrong_encoding(source, source.encoding)

    def __iter__(self) -> Iterator[bytes]:
        block = self._first
        while block:
            if len(block) - block.rfind(b"\n", 0, -1) > MAX_TEXT_BYTES:
                raise InputError(f"{self.source} has a line longer than the limit of {MAX_TEXT_BYTES >> 20} MB.")
            yield block
            block = self._read_block()

    def read_line(self) -> bytes:
        return _utf8(self._stream.readline(MAX_TEXT_BYTES + 1))

    def read_whole(self) -> bytearray:
        whole = bytearray(self._first)  # it grows in place, so the text is never in memory twice
        while not self._ended:
            whole += self._read_some()
        return whole

    def _read_block(self) -> bytes:
        if self._ended:  # reading on would make someone at a terminal press Ctrl-D again
            return b""
        block = self._read_some()
        return block if self._ended else block + self.read_line()

    def _read_some(self) -> bytes:
        block = self._stream.read(BLOCK_SIZE)
        self._ended = len(block) < BLOCK_SIZE
        return _utf8(block)


def _utf8(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def with_newlines(block: bytes) -> bytes:
    """With one kind of line end."""
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def lines_of(sample: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return with_newlines(sample.encode()).decode().removesuffix("\n").split("\n")
