"""The classes of a model, and the form in which its user gave them."""

import re
import unicodedata
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np

from textjury.runtime.errors import InputError

Label = str | int | bool
Form = Literal["single", "lists", "indicator", "sparse"]
NumberType = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"
]


def spelled(label: Label) -> str:
    """A label as a text file has it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def _spellings(label: Label) -> list[str]:
    """From the strictest to the loosest: as written, tidied, 1.0 as 1 and TRUE as true, and true as 1."""
    tidy = unicodedata.normalize("NFC", spelled(label).strip())
    value = tidy.lower() if tidy.lower() in ("true", "false") else re.sub(r"^(-?\d+)\.0+$", r"\1", tidy)
    return [spelled(label), tidy, value, {"true": "1", "false": "0"}.get(value, value)]


class LabelSet(msgspec.Struct, frozen=True, dict=True):
    classes: tuple[Label, ...]
    form: Form
    dtype: NumberType | Literal["object"]  # of the labels, or of the cells of an indicator matrix

    @property
    def multilabel(self) -> bool:
        return self.form != "single"

    @property
    def is_table(self) -> bool:
        return self.form in ("indicator", "sparse")

    @property
    def is_positional(self) -> bool:
        """The classes are the places of columns that had no names."""
        return self.is_table and not isinstance(self.classes[0], str)

    def find(self, label: Label) -> int | None:
        """The number of a label's class. Numbers and truth values match however they are typed or spelled."""
        if (number := self._numbers.get(spelled(label))) is not None:
            return number
        loose = zip(self._loose_numbers, _spellings(label), strict=True)
        return next((numbers[spelling] for numbers, spelling in loose if spelling in numbers), None)

    def number_of(self, label: Label) -> int:
        """As `find`, for a label that a user asked about."""
        if (number := self.find(label)) is None:
            some = ", ".join(f"'{name}'" for name in self.classes[:20]) + (", ..." if self.classes[20:] else "")
            raise InputError(f"The model has no label '{label}'. Its labels are {some}.")
        return number

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {spelled(label): number for number, label in enumerate(self.classes)}

    @cached_property
    def _loose_numbers(self) -> list[dict[str, int]]:
        levels = zip(*map(_spellings, self.classes), strict=True)
        return [{spelling: number for number, spelling in enumerate(level)} for level in levels]

    @property
    def outputs(self) -> int:
        """Two exclusive classes need only one score."""
        return 1 if len(self.classes) == 2 and not self.multilabel else len(self.classes)

    def is_consistent(self) -> bool:
        kinds = set(map(type, self.classes))
        if len(kinds) != 1 or len(set(self.classes)) < max(len(self.classes), 1 if self.multilabel else 2):
            return False
        try:
            return self.array.tolist() == list(self.classes)
        except ValueError, OverflowError:
            return False

    @cached_property
    def array(self) -> np.ndarray:
        if self.is_table:
            return np.array(self.classes, np.int64 if self.is_positional else object)
        return np.array(self.classes, self.dtype)
