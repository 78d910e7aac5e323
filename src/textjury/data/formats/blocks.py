"""Text as blocks of whole lines in UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Any, BinaryIO

import polars as pl

from textjury.data.source import Source
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

BLOCK_SIZE = 4 * 2**20
# Files that were joined, or written a line at a time, have a byte-order mark on more lines than the first.
_LINE_MARKS = re.compile(rb"\xef\xbb\xbf(?<![^\r\n]...)(?:\xef\xbb\xbf)*")


def decoded(file: BinaryIO, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(file, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding, newline="")
    except LookupError:
        raise InputError(f"--encoding: '{encoding}' is not a text encoding. Try cp1252 or utf-16.") from None


def wrong_encoding(source: Source) -> InputError:
    """Names the first line that is not UTF-8, and only an encoding in which the file can be read."""
    problem = f"is not {source.encoding} text"
    if codecs.lookup(source.encoding).name != "utf-8" or source.is_stdin or not source.path.is_file():
        return InputError(f"{source} {problem}. Name its encoding with --encoding.")
    first, good, bad, western = 0, 0, 0, "cp1252"
    with source.open() as file:
        if (start := file.peek()[:20]).count(0) > 6 or start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            order = "" if start[0] >= 0xFE else "-le" if start[0] else "-be"
            return InputError(f"{source} {problem}. Pass --encoding utf-16{order}.")
        for number, line in enumerate(file, 1):
            if line.decode(errors="ignore").encode() == line:
                good += not line.isascii()
            else:
                first, bad = first or number, bad + 1
                western = "latin-1" if "\ufffd" in line.decode("cp1252", "replace") else western
    advice = f"If it is in a Western language, pass --encoding {western}. Otherwise name its encoding, or mend the line"
    if good > bad:  # any other encoding would garble those lines
        advice = "The rest is, so retype or delete that line" + (f" and {bad - 1:,} more like it" if bad > 1 else "")
    return InputError(f"{source}, line {first}, {problem}. {advice}.")


class TextBlocks:
    """A text as blocks of whole lines in UTF-8. The `first`, or as a string the `head`, can be looked at beforehand."""

    def __init__(self, file: io.BufferedReader, source: Source) -> None:
        self.source = source
        self._text = decoded(file, source.encoding)
        # Most files need no recoding, which would cost as much as parsing them.
        as_it_is = self._text.encoding == "utf-8-sig" and b"\n" in file.peek()
        self._stream: IO[Any] = file if as_it_is else self._text
        self._ended = False
        self.first = self._read_block()
        if self.first[:80].decode(errors="ignore").count("\0", 0, 20) > 6:  # UTF-16 can pass for UTF-8
            raise UnicodeError

    @cached_property
    def head(self) -> str:
        return codecs.getincrementaldecoder("utf-8")().decode(self.first)  # an endless line may be cut anywhere

    def __iter__(self) -> Iterator[bytes]:
        block = self.first
        while block:
            if len(block) - block.rfind(b"\n", 0, -1) > MAX_TEXT_BYTES:
                raise InputError(f"{self.source} has a line longer than the limit of {MAX_TEXT_BYTES >> 20} MB.")
            yield block
            block = self._read_block()

    def read_line(self) -> bytes:
        return _utf8(self._stream.readline(MAX_TEXT_BYTES + 1))

    def read_whole(self) -> bytearray:
        whole = bytearray(self.first)  # it grows in place, so the text is never in memory twice
        while not self._ended:
            whole += self._read_some()
        return whole

    def _read_block(self) -> bytes:
        if self._ended:  # reading on would make someone at a terminal press Ctrl-D again
            return b""
        block = self._read_some()
        return _without_marks(block if self._ended else block + self.read_line())

    def _read_some(self) -> bytes:
        block = self._stream.read(BLOCK_SIZE)
        self._ended = len(block) < BLOCK_SIZE
        return _utf8(block)


def _utf8(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def _without_marks(block: bytes) -> bytes:
    return _LINE_MARKS.sub(b"", block) if b"\xef" in block else block


def with_newlines(block: bytes) -> bytes:
    """With one kind of line end."""
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def lines_of(sample: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return with_newlines(sample.encode()).decode().removesuffix("\n").split("\n")


def line_column(block: bytes) -> pl.Series:
    """Each line as it stands, up to its line feed. A carriage return by itself ends a line too."""
    if b"\r" in block:
        block = re.sub(rb"\r(?!\n)", b"\n", block)
    try:
        lines = pl.Series([block], dtype=pl.Binary).cast(pl.String).str.split("\n").item()
    except pl.exceptions.PolarsError:
        raise UnicodeError from None
    return lines if lines[-1] else lines[:-1]
