"""Kernels compile, or load from the cache, on first use. A rehearsal gets that done before anyone is waiting."""

from textjury.model.explanation import explain
from textjury.model.model import Model

_TEXTS = ["The payment, the game and the film were not good: why?", "Zqxjkv naïve 你好 🙂", ""]


def rehearse(model: Model, explaining: bool = True) -> None:
    for texts in [_TEXTS, *([text] for text in _TEXTS)]:
        predictions = model.predict(texts, 1, model.rule(precision=0.5))
        predictions.labels()
        predictions.top_labels(2)
    for text in _TEXTS if explaining else ():
        explain(model, text)
