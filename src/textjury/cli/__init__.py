"""The `textjury` command. Each subcommand is one module, which imports heavy libraries only when it runs."""

import gc
import os
import sys
import threading
from importlib import import_module
from typing import Annotated

import typer

from textjury.cli.console import say, show_log
from textjury.cli.options import with_option_groups
from textjury.runtime.errors import TextJuryError

# Each is a module of this package that holds a function of the same name.
COMMANDS = [
    "train",
    "predict",
    "evaluate",
    "calibrate",
    "explain",
    "audit",
    "pick",
    "compare",
    "info",
    "serve",
    "prepare",
    "vocab",
    "regions",
]

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for _name in COMMANDS:
    app.command()(with_option_groups(getattr(import_module(f"{__name__}.{_name}"), _name)))
app.add_typer(import_module(f"{__name__}.vectors").vectors, name="vectors")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("textjury", version("textjury"))
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a file of labelled texts into a classifier in seconds, on a CPU."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status. What the user can put right ends in one line, not a traceback."""
    try:
        with show_log():
            try:
                app(arguments, prog_name="textjury")
            finally:
                sys.stdout.flush()  # so that a failure to write is handled below
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return 130
    except TextJuryError as error:
        say(f"Error: {error}")
    except MemoryError:
        say("Error: out of memory. Try fewer rows, or --model fast.")
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # each library that is written in Rust has its own
            raise
        say(f"Error: A library could not handle this data ({str(error)[:200]}). Try it in another format.")
    return 1


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects that last, and looking them over takes a tenth of a second
    if sys.stderr:  # messages get a descriptor of their own, so that a library's noise on number 2 can be shut off
        messages = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")
        sys.stderr = sys.__stderr__ = messages  # type: ignore[misc]
    status = run()
    gc.freeze()  # and again on the way out
    if status and threading.active_count() > 1:
        os._exit(status)  # files are already tidied, and work that is still running is not worth waiting for
    if status:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or a write that failed would be tried again on the way out
    sys.exit(status)
