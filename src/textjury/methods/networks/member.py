"""Scoring texts with a trained network."""

import copy
from typing import Self

import numpy as np
import torch

from textjury.methods.base import Member
from textjury.methods.networks.lexicon import Lexicon
from textjury.methods.pytorch.batching import score_in_batches
from textjury.methods.pytorch.hardware import find_device, single_threaded
from textjury.methods.pytorch.layers import Builder
from textjury.runtime.arrays import Arrays, checked, unnest
from textjury.text.corpus import Corpus
from textjury.text.vocabulary import Vocabulary


class NetworkMember(Member):
    @single_threaded()
    def __init__(self, build: Builder, arrays: Arrays, vocabulary: Vocabulary, outputs: int) -> None:
        self.lexicon = Lexicon.from_arrays(unnest("lexicon", arrays), vocabulary)
        self.outputs, self.device = outputs, torch.device("cpu")
        with torch.device("meta"):  # shapes only: a file's sizes are checked before any memory is spent on them
            self.network = build(len(self.lexicon), outputs)
        stored = {name: checked(arrays, name, np.float16, *w.shape) for name, w in self.network.named_parameters()}
        weights = {name: torch.from_numpy(array.astype(np.float32)) for name, array in stored.items()}
        self.network.load_state_dict(weights, assign=True)
        self.network.requires_grad_(False)

    @property
    def uses_gpu(self) -> bool:
        return self.device.type != "cpu"

    def on(self, device: str) -> Self:
        if (place := find_device(device)) == self.device:
            return self
        moved = copy.copy(self)
        moved.network, moved.device = copy.deepcopy(self.network).to(place), place
        return moved

    def scores(self, corpus: Corpus) -> np.ndarray:
        return score_in_batches(self.network, self.lexicon.rows(corpus), corpus, self.outputs, self.device)
