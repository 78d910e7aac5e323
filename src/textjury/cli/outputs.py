"""Checking where a command will write, before it does any work."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from textjury.data.sources import expand
from textjury.runtime.errors import InputError
from textjury.runtime.files import check_writable


def check_output(output: Path | None, *inputs: Path) -> None:
    """Refuse an output (None: standard output) that cannot be written, or that is one of the inputs by any name."""
    written = _status(output, sys.stdout)
    for path in expand(inputs):
        read = _status(None if str(path) == "-" else path, sys.stdin)
        if written and read and stat.S_ISREG(read.st_mode) and os.path.samestat(read, written):
            raise InputError(f"{output or 'Standard output'} is also the input. Write to another file.")
        if output and path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{output} is inside the input folder, where every file is read.")
    if output:
        check_writable(output)


def _status(path: Path | None, stream: TextIO) -> os.stat_result | None:
    with suppress(OSError):
        return path.stat() if path else os.fstat(stream.fileno())
    return None
