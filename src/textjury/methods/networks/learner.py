"""Training a network over a table of words."""

import numpy as np
import torch

from textjury.methods.base import Task
from textjury.methods.networks.bayes import prime_embedding
from textjury.methods.networks.lexicon import EmbeddingStart, starting_words
from textjury.methods.pytorch.hardware import single_threaded
from textjury.methods.pytorch.layers import Builder, Network
from textjury.methods.pytorch.settings import TrainerSettings
from textjury.methods.pytorch.trainer import Trainer
from textjury.runtime.arrays import Arrays, nest
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_MODEL_BYTES


class NetworkLearner(Trainer):
    def __init__(self, method: TrainerSettings, task: Task, build: Builder, embedding: EmbeddingStart) -> None:
        self.build, self.embedding = build, embedding
        self.lexicon, self.vectors = starting_words(task.corpus.vocabulary, method.max_words, embedding)
        super().__init__(method, task, self.lexicon.rows(task.corpus))

    @single_threaded()
    def arrays(self) -> Arrays:
        arrays = {name: weight.half().cpu().numpy() for name, weight in self.network.state_dict().items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise self._diverged()
        return arrays | nest("lexicon", self.lexicon.arrays())

    def _new_network(self, rows: np.ndarray) -> Network:
        outputs = self.task.targets.outputs
        with torch.device("meta"):
            size = sum(weight.numel() for weight in self.build(len(self.lexicon), outputs).parameters())
        if 2 * size > MAX_MODEL_BYTES:
            raise InputError(f"{self.name} would be larger than the limit for a model: lower its sizes or max_words")
        network = self.build(len(self.lexicon), outputs)
        network.initialize(torch.Generator().manual_seed(self.task.seed))
        network.prime(self.task, rows)
        if self.vectors:
            self.vectors.install(network.get_parameter("embedding.weight"))
        elif self.embedding.bayes_start:
            prime_embedding(network.get_parameter("embedding.weight"), self.task, rows, self.embedding.bayes_start)
        return network
