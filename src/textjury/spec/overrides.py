"""Specifications from the command line: a name or JSON, changed by `--set`."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from textjury.runtime.errors import InputError
from textjury.spec.jury import Jury, ModelSpec
from textjury.spec.presets import resolve


def parse_model(text: str, settings: Sequence[str] = ()) -> ModelSpec:
    """A name or a JSON specification, changed by settings such as `filters=512` or `members.0.ngrams=[1,3]`."""
    is_json = text.lstrip().startswith("{")
    try:
        model = resolve(msgspec.json.decode(text, type=ModelSpec) if is_json else text)
        if not settings:
            return model if is_json else text
        tree = msgspec.json.decode(msgspec.json.encode(model))
        for setting in settings:
            tree = _apply(tree, setting)
        return msgspec.convert(tree, ModelSpec)
    except msgspec.MsgspecError as error:
        raise InputError(f"The model's specification is not valid: {error}") from None


def _apply(tree: dict[str, Any], setting: str) -> dict[str, Any]:
    key, equals, text = setting.partition("=")
    if not equals:
        raise InputError(f"A setting is written KEY=VALUE, not {setting!r}.")
    try:
        value = msgspec.json.decode({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except msgspec.DecodeError:
        value = text
    path = key.strip().replace("-", "_").split(".")
    if path[0] not in tree and path[0] in Jury.__struct_fields__:
        tree = msgspec.to_builtins(Jury(("svm",))) | {"members": [tree]}  # a jury's option, asked of one method
    for node, place in _places(tree, path, key):
        node[place] = value
    return tree


def _places(node: Any, path: list[str], key: str) -> Iterator[tuple[Any, Any]]:
    """Where a dotted path leads. A member's option, asked of a jury, goes to each member that has it."""
    step, *rest = path
    if isinstance(node, list) and step.isdecimal() and int(step) < len(node):
        place: Any = int(step)
    elif isinstance(node, dict) and (step in node or "method" not in node):
        place = step
    else:
        members = [*node.get("members", []), *node.get("teachers", [])] if isinstance(node, dict) else []
        able = [member for member in members if isinstance(member, dict) and step in member]
        if not able:
            options = f" There are: {', '.join(name for name in node if name != 'method')}." * isinstance(node, dict)
            raise InputError(f"The model has no setting {key!r}.{options}")
        for member in able:
            yield from _places(member, path, key)
        return
    if not rest:
        yield node, place
        return
    if isinstance(node, dict) and node.get(place) is None:
        node[place] = {}
    yield from _places(node[place], rest, key)
