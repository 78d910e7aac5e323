"""Kernels compile, or load from the cache, on first use. A rehearsal gets that done before anyone is waiting."""

import numpy as np

from textjury.model.explanation import explain
from textjury.model.model import Model
from textjury.text.utf8 import Utf8Texts, as_utf8

_TEXTS = ["The payment, the game and the film were not good: why?", "Zqxjkv naïve 你好 🙂", ""]


def rehearse(model: Model, everything: bool = True) -> None:
    """Predicting on a file and, for `everything`, predicting on strings and explaining."""
    data, sizes = as_utf8(_TEXTS)
    for texts in [Utf8Texts(data, np.cumsum([0, *sizes])), *[_TEXTS, *([text] for text in _TEXTS)] * everything]:
        predictions = model.predict(texts, 1, model.rule(precision=0.5))
        predictions.labels()
        predictions.top_labels(2)
    for text in _TEXTS if everything else ():
        explain(model, text)
