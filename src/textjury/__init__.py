"""Turn labelled texts into a classifier in seconds, on a CPU.

Names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textjury.api import *  # noqa: F403
    from textjury.methods.catalog import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # `from textjury import cli` asks here first, and must not pay for the whole library.
    if name == "__all__" or (not name.startswith("_") and find_spec(f"{__name__}.{name}") is None):
        api = import_module("textjury.api")
        if hasattr(api, name):
            return globals().setdefault(name, getattr(api, name))
    raise AttributeError(f"module 'textjury' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
