"""The classes of a model, and the form in which its user gave them."""

from functools import cached_property
from typing import Any, Literal

import msgspec
import numpy as np

Label = str | int | bool
Form = Literal["single", "lists", "indicator", "sparse"]
NumberType = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"
]


class LabelSet(msgspec.Struct, frozen=True, dict=True):
    classes: tuple[Label, ...]
    form: Form
    dtype: NumberType | Literal["object"]  # of the labels, or of the cells of an indicator matrix

    @property
    def multilabel(self) -> bool:
        return self.form != "single"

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
        except (ValueError, OverflowError):
            return False

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.classes, self.dtype if self.form in ("single", "lists") else np.int64)

    def decode(self, chosen: np.ndarray) -> Any:
        """Labels in the user's form, from class numbers or, for multi-label data, a bool [texts, classes]."""
        if self.form == "single":
            return self.array[chosen]
        if self.form == "lists":
            return self.lists(chosen)
        if self.form == "indicator":
            return chosen.astype(self.dtype)
        import scipy.sparse

        return scipy.sparse.csr_matrix(chosen, dtype=self.dtype)

    def plain(self, chosen: np.ndarray) -> list[Any]:
        """For each text, a label or, for multi-label data, a list of them, whatever form the user gave."""
        return self.lists(chosen) if self.multilabel else self.array[chosen].tolist()

    def lists(self, chosen: np.ndarray) -> list[list[Label]]:
        names = self.array[chosen.nonzero()[1]].tolist()
        ends = np.cumsum(chosen.sum(axis=1)).tolist()
        return [names[start:end] for start, end in zip([0, *ends], ends, strict=False)]
