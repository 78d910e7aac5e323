"""Labels that come wrapped: lists written out as text, and objects of scores or choices."""

import ast
import json
import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMBER = r"-?(?:0|[1-9]\d{0,17})(?:\.0*)?|[Tt]rue|[Ff]alse"
_WRAPPED = re.compile(r"""\[.*\]|\{.*\}|\(['"].*\)|(?:set)?\(\)""", re.DOTALL)


def is_wrapped(label: Any) -> bool:
    return isinstance(label, Mapping) or (isinstance(label, str) and _WRAPPED.fullmatch(label) is not None)


def unwrap(cells: list[Any], several: bool = False) -> list[Any]:
    """Each cell as a label, or each as a list of labels. None stays None.

    `several` says that lists are expected, so that `[urgent]` is one even if no cell has two labels.
    """
    written = {cell for cell in cells if isinstance(cell, str)}
    parsed = _parse_all(written, several)
    cells = [parsed.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]
    objects = [cell for cell in cells if isinstance(cell, Mapping)]
    # Probabilities of exclusive classes add up to 1, and none of them need reach a half.
    exclusive = all(
        len(cell) > 1 and _are_scores(cell) and abs(sum(_scores(cell).values()) - 1) < 0.02 for cell in objects
    )
    cells = [_opened(cell, exclusive) for cell in cells]
    if not any(isinstance(cell, COLLECTIONS) for cell in cells):
        return cells
    return [cell if cell is None or isinstance(cell, COLLECTIONS) else [cell] for cell in cells]


def parse_literal(text: str) -> Any:
    """The value that JSON or Python spells so, else None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return None


def _parse_all(written: set[str], several: bool) -> dict[str, Any]:
    """What each cell that is a list or an object holds. Brackets alone may be part of a name, as in `[deleted]`."""
    certain: dict[str, Any] = {}
    bare: dict[str, list[str]] = {}
    for cell in filter(is_wrapped, written):
        inner = cell.removeprefix("set")[1:-1].strip()
        if re.fullmatch(rf"(?:(?:{_QUOTED})[,\s]*+)*+", inner):  # NumPy leaves out the commas
            certain[cell] = [parse_literal(item) or item[1:-1] for item in re.findall(_QUOTED, inner)]
        elif re.fullmatch(rf"(?:(?:{_NUMBER})(?:[,\s]++|$))++", inner):
            bare[cell] = re.findall(r"[^,\s]+", inner)
        elif isinstance(value := parse_literal(cell), dict | list):
            certain[cell] = value
        elif inner.startswith(("{", "[")) or re.match(rf"(?:{_QUOTED})\s*:", inner):
            raise InputError(f"the label {cell!r:.60} is broken JSON: mend it, or give a word or a number")
        else:
            bare[cell] = [item.strip().strip("\"'") for item in inner.split(",")]

    plain = written - certain.keys() - bare.keys()
    items = {item for cell in bare.values() for item in cell}
    longer = sorted(cell for cell in bare if len(bare[cell]) > 1)
    numbers = all(re.fullmatch(_NUMBER, item) for item in items | plain)
    if not (certain or several or (bare and numbers) or (longer and (not plain or plain & items))):
        if longer:
            log.warning("The label %r looks like a list, but the others do not, so it is one class.", longer[0][:60])
        return {}
    if numbers and not any(certain.values()):
        return {cell: list(map(_whole, bare.get(cell, [] if cell in certain else [cell]))) for cell in written}
    return certain | bare


def _whole(written: str) -> int:
    return int({"true": "1", "false": "0"}.get(written.lower(), written).partition(".")[0])


def _scores(cell: Mapping[Any, Any]) -> dict[Any, Any]:
    return {name: score for name, score in cell.items() if score is not None}  # Parquet fills in absent keys


def _are_scores(cell: Mapping[Any, Any]) -> bool:
    return all(isinstance(score, Real | np.bool_) and 0 <= float(score) <= 1 for score in _scores(cell).values())


def _opened(cell: Any, exclusive: bool = False) -> Any:
    if isinstance(cell, Mapping):
        if _are_scores(cell):
            scores = _scores(cell)
            return (
                max(scores, key=scores.__getitem__) if exclusive else [name for name in scores if scores[name] >= 0.5]
            )
        if len(cell) == 1:  # such as {"choices": [...]}
            return _opened(next(iter(cell.values())))
        raise InputError(f"the label {dict(cell)!r:.60} is an object, but not of scores from 0 to 1")
    if isinstance(cell, list) and any(isinstance(item, (Mapping, *COLLECTIONS)) for item in cell):
        return list(_flattened(cell))
    return cell


def _flattened(items: list[Any]) -> Iterable[Any]:
    for item in items:
        if isinstance(item, COLLECTIONS):  # spans, such as [0, 5, "person"], label no whole text
            raise InputError(f"the label {items!r:.60} is a list of lists, not of words or numbers")
        opened = _opened(item)
        yield from opened if isinstance(opened, COLLECTIONS) else [opened]
