"""What commands show: results on standard output, messages on standard error, and no control characters on either."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any

from textjury.data.terminal import printable

MOST_CLASSES_SHOWN = 250


def say(message: str) -> None:
    """A line on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    """A line of results."""
    print(encodable(printable(line)))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """A table whose first `left` columns are aligned left. Cells are plain text, never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(encodable(printable(str(cell)))) for cell in row))
    show()
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def encodable(text: str) -> str:
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def show_log() -> Iterator[None]:
    """Pass the library's messages on to the user."""
    log, handler = logging.getLogger("textjury"), _Messages()
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float | None, str], None]]:
    """A `progress(name, fraction, note)` for any thread to call. On a terminal it draws one bar for each name."""
    if not sys.stderr.isatty():
        yield lambda name, fraction, note: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    name_column, note_column = (
        TextColumn(f"{{task.{part}}}", markup=False) for part in ("description", "fields[note]")
    )
    columns = name_column, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), note_column
    tasks: dict[str, Any] = {}
    lock = Lock()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def progress(name: str, fraction: float | None, note: str) -> None:
            with lock:
                if name not in tasks:
                    tasks[name] = bars.add_task(printable(name), total=None if fraction is None else 1, note="")
            bars.update(tasks[name], completed=fraction, note=printable(note))

        yield progress
