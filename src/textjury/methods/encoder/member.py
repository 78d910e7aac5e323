"""Scoring with a trained encoder. Nothing pretrained is imported, fetched or loaded before the first score."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from textjury.methods.base import Member
from textjury.methods.encoder import source
from textjury.methods.encoder.settings import EncoderSettings
from textjury.runtime.arrays import Arrays, checked, nest, unnest
from textjury.runtime.errors import ModelFileError
from textjury.runtime.forks import free_in_children
from textjury.text.corpus import Corpus

if TYPE_CHECKING:
    from textjury.methods.encoder.backbone import Backbone

_TEXTS_AT_ONCE = 4096
_loading = free_in_children(threading.Lock())


def pack_changes(changes: Arrays) -> Arrays:
    """What tuning added to each parameter, as int8 times a step. The changes are small, so little is lost."""
    steps = {name: np.abs(change).max(keepdims=True).ravel() / 127 + 1e-20 for name, change in changes.items()}
    levels = {name: np.rint(change / steps[name]).astype(np.int8) for name, change in changes.items()}
    return nest("levels", levels) | nest("steps", steps)


class EncoderMember(Member):
    def __init__(self, method: EncoderSettings, arrays: Arrays, outputs: int, device: str = "cpu") -> None:
        if None in (method.model, method.revision, method.max_tokens, method.tuned_layers):
            raise ModelFileError("the encoder's name, revision or settings are missing")
        self._method, self._arrays, self._device = method, arrays, device
        self._layers = checked(arrays, "layers", np.int32, None).tolist()
        self._weights = checked(arrays, "weights", np.float32, None, outputs)
        self._bias = checked(arrays, "bias", np.float32, outputs)
        self._backbone: Backbone | None = None

    @property
    def uses_gpu(self) -> bool:
        return self._loaded().device.type != "cpu"

    def on(self, device: str) -> Member:
        return EncoderMember(self._method, self._arrays, len(self._bias), device)

    def scores(self, corpus: Corpus) -> np.ndarray:
        scores = np.empty((len(corpus), len(self._bias)), np.float32)
        for start in range(0, len(corpus), _TEXTS_AT_ONCE):
            backbone, part = self._loaded(), slice(start, start + _TEXTS_AT_ONCE)
            means, _ = backbone.read([backbone.cutter.windows(text) for text in corpus.texts[part]], self._layers)
            vectors = means.flatten(1).numpy()
            if self._method.unit_length:
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
            # Unlike BLAS, einsum adds in one order whatever the number of rows.
            scores[part] = np.einsum("tf,fo->to", vectors, self._weights) + self._bias
        return scores

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        # The shortened copies are spelled from tokens, so the whole text must be too, or case and spacing would count.
        return super().evidence(corpus.respelled(), direction)

    def _loaded(self) -> Backbone:
        with _loading:
            self._backbone = self._backbone or self._load()
            return self._backbone

    def _load(self) -> Backbone:
        source.require_extra()
        from textjury.methods.encoder.backbone import Backbone

        backbone = Backbone(self._method, self._device)
        shape, tuned = backbone.shape, self._method.tuned_layers or 0
        layers_exist = self._layers and all(0 <= layer <= shape.depth for layer in self._layers)
        if not layers_exist or len(self._weights) != len(self._layers) * shape.width or tuned > shape.tunable_layers:
            raise ModelFileError(f"the model's arrays do not fit the encoder {self._method.model!r}")
        levels, steps = unnest("levels", self._arrays), unnest("steps", self._arrays)
        backbone.change_top_layers(
            tuned, lambda name, size: checked(levels, name, np.int8, *size) * checked(steps, name, np.float32, 1)
        )
        return backbone
