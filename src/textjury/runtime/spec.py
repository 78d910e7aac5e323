"""Frozen, typed settings that check themselves and round-trip through JSON."""

from functools import cache
from typing import Annotated

import msgspec
from msgspec import Meta

from textjury.runtime.errors import InputError

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Positive = Annotated[float, Meta(gt=0, le=1e30)]
NonNegative = Annotated[float, Meta(ge=0, le=1e30)]
Share = Annotated[float, Meta(ge=0, lt=1)]

_fields = cache(msgspec.structs.fields)


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, repr_omit_defaults=True):
    """Settings whose annotations are enforced, whether they come from Python, the command line or a model file."""

    def __post_init__(self) -> None:
        for field in _fields(type(self)):
            value = getattr(self, field.name)
            if type(value).__module__ == "numpy":  # what a parameter grid hands over
                value = value.tolist()
            try:
                msgspec.structs.force_setattr(self, field.name, msgspec.convert(value, field.type))
            except msgspec.ValidationError as error:
                raise InputError(f"{type(self).__name__}({field.name}={value!r}): {error}") from None
