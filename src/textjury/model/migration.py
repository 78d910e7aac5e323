"""Bringing a model of an earlier format up to date. Its probabilities stay as they were."""

from typing import Any

import msgspec
import numpy as np

from textjury.model.curves import ALL_CLASSES
from textjury.model.familiarity import from_vocabulary
from textjury.model.predictions import KNOTS
from textjury.runtime.arrays import Arrays, checked, nest, size_of, unnest
from textjury.text.vocabulary import Vocabulary


def from_version_1(metadata: bytes, arrays: Arrays) -> tuple[bytes, Arrays]:
    fields = msgspec.json.decode(metadata, type=dict[str, Any])
    fields["members"] = fields.pop("seats", None)
    if isinstance(summary := fields.get("summary"), dict):
        summary["note"] = "held-out rows" if summary.get("validation_rows") else "no row could be held out"
    curve = checked(arrays, "precision_curve", np.float64, 3, None)
    words = Vocabulary.from_arrays(unnest("vocabulary", arrays), True).spellings
    return msgspec.json.encode(fields), {name: array for name, array in arrays.items() if name != "precision_curve"} | {
        "curves.precision": np.insert(curve.T, 0, ALL_CLASSES, axis=1).astype(np.float32, order="C"),
        "curves.recall": np.empty((0, 4), np.float32),
        "vote.bends": np.zeros(len(KNOTS)),
        "fingerprints": np.empty(0, np.uint32),
        **nest("familiarity", from_vocabulary(words, size_of(arrays))),
    }
