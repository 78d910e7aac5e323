"""Running a trained region CNN on a GPU."""

import numpy as np
import torch

from textjury.methods.base import Member
from textjury.methods.pytorch.hardware import find_device
from textjury.methods.region_cnn.gpu.network import GPUNetwork
from textjury.methods.region_cnn.network import Network
from textjury.runtime.threads import slices_of_work
from textjury.text.corpus import Corpus

_CELLS_AT_ONCE = 2**25  # tokens and features


class GPUMember(Member):
    """The convolutions run on the device. The n-gram branch and explanations stay with the CPU's member."""

    def __init__(self, on_cpu: Member, network: Network, ngrams: Member | None, device: str) -> None:
        self.on_cpu, self.ngrams, self.device = on_cpu, ngrams, find_device(device)
        self.network = GPUNetwork(network, self.device)

    @property
    def uses_gpu(self) -> bool:
        return self.device.type != "cpu"

    def scores(self, corpus: Corpus) -> np.ndarray:
        runs = slices_of_work(corpus.lengths + self.network.top.shape[1], _CELLS_AT_ONCE)
        scores = np.concatenate([self._scores(corpus.part(run)) for run in runs])
        return scores + self.ngrams.scores(corpus) if self.ngrams else scores

    def evidence(self, corpus: Corpus, direction: np.ndarray) -> np.ndarray:
        return self.on_cpu.evidence(corpus, direction)

    def _scores(self, corpus: Corpus) -> np.ndarray:
        pooled, _ = self.network.pool(
            *(torch.tensor(own, device=self.device) for own in (corpus.tokens, corpus.offsets))
        )
        return self.network.scores(pooled).cpu().numpy()
