"""The errors that users are meant to read. Each message says what is wrong and what to do."""

import importlib.util


class TextJuryError(Exception):
    """The base of every error that textjury raises on purpose."""


class InputError(TextJuryError, ValueError):
    """Texts, labels, a data file or an option cannot be used."""


class ModelFileError(TextJuryError, ValueError):
    """A model file is damaged, foreign or too new."""


class MissingExtraError(TextJuryError, ImportError):
    """A feature needs an optional dependency."""


def require(module: str, *, extra: str, feature: str, first: str = "") -> None:
    """Name the extra to install if `module` is missing, and any command to run `first`."""
    if importlib.util.find_spec(module) is None:
        command = f"{first and first + ' && '}pip install '.[{extra}]'"
        raise MissingExtraError(f"{feature} needs the '{extra}' extra. In the textjury checkout, run: {command}")
