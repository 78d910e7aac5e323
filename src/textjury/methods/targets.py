"""What a member learns to predict, as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import scipy.sparse


@dataclass(frozen=True)
class Targets:
    """The right answers for each text.

    Three or more exclusive classes have one output each, under a softmax. Every other task has independent
    yes/no outputs: one for each label of multi-label data, and a single one (for the second class) for two classes.
    """

    positives: scipy.sparse.csr_array  # [texts, outputs], 1 where the answer is yes
    softmax: bool
    weights: np.ndarray  # float32 [texts], mean 1: how much each text counts. Zero leaves a text out.

    @property
    def outputs(self) -> int:
        return self.positives.shape[1]

    @cached_property
    def label_lists(self) -> tuple[np.ndarray, np.ndarray]:
        """For kernels: offsets, and the outputs whose answer is yes."""
        return self.positives.indptr.astype(np.int64), self.positives.indices.astype(np.int32)

    def error_rate(self, logits: np.ndarray, rows: np.ndarray) -> float:
        """The share of wrong classes, or of wrong yes/no answers."""
        truth = self.dense(rows)
        return float(np.mean(logits.argmax(axis=1) != truth.argmax(axis=1) if self.softmax else (logits > 0) != truth))

    def dense(self, rows: np.ndarray) -> np.ndarray:
        """float32 [rows, outputs] of 0 and 1."""
        return self.positives[rows].toarray().astype(np.float32)
