"""Running a trained region CNN through PyTorch."""

import numpy as np

from textjury.methods.base import Member
from textjury.methods.pytorch.batching import score_in_batches
from textjury.methods.pytorch.hardware import find_device
from textjury.methods.region_cnn.gpu.network import RegionNetwork, table_rows
from textjury.methods.region_cnn.layout import Layout
from textjury.methods.region_cnn.network import Network
from textjury.text.corpus import Corpus


class TorchRegionMember(Member):
    """The convolutions run on the device. The n-gram branch and explanations stay with the kernels."""

    def __init__(self, fused: Member, layout: Layout, weights: Network, ngrams: Member | None, device: str) -> None:
        self.fused, self.ngrams, self.outputs, self.device = fused, ngrams, len(weights.top), find_device(device)
        network = RegionNetwork(layout, self.outputs, weights.normalize).requires_grad_(False)
        self.network = network.load(*weights[2:]).to(self.device)

    @property
    def uses_gpu(self) -> bool:
        return self.device.type != "cpu"

    def scores(self, corpus: Corpus) -> np.ndarray:
        tokens = table_rows(corpus, self.network.layout.words)
        scores = score_in_batches(self.network, tokens, corpus, self.outputs, self.device)
        return scores + self.ngrams.scores(corpus) if self.ngrams else scores

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        return self.fused.evidence(corpus, direction)
