"""Training a region CNN from region vectors that were made beforehand."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse
from msgspec import structs

from textjury.methods.region_cnn.methods import BowCNN, SeqCNN
from textjury.methods.region_cnn.recipe import usual_recipe
from textjury.model.metadata import Settings
from textjury.model.model import Model
from textjury.runtime.errors import InputError
from textjury.text.regions import Kind, region_corpus
from textjury.text.vocabulary import Vocabulary
from textjury.training.dataset import Dataset
from textjury.training.train import fit


@dataclass(frozen=True)
class Regions:
    vectors: scipy.sparse.csr_array  # [regions, dimensions]
    offsets: np.ndarray  # [texts + 1]: where each text's regions start
    vocabulary: Vocabulary
    kind: Kind
    region: int
    stride: int
    padding: int


def train_on_regions(
    regions: Regions, labels: Any, method: SeqCNN | BowCNN, seed: int, n_jobs: int | None, device: str
) -> Model:
    """A model that reads raw texts."""
    fixed = {name: getattr(regions, name) for name in ("region", "stride", "padding")}
    if not isinstance(method, SeqCNN | BowCNN) or any(
        getattr(method, name) not in (getattr(type(method)(), name), value) for name, value in fixed.items()
    ):
        raise InputError("the region files fix the method, its region, its stride and its padding")
    corpus = region_corpus(regions.vectors, regions.offsets, regions.kind, regions.region, regions.vocabulary)
    dataset = replace(Dataset.of(list(corpus.texts), labels), corpus=corpus, precut=True)
    # Dropping a word would shift every later region.
    method = structs.replace(method, word_dropout=0.0, max_words=len(regions.vocabulary), **fixed)
    usual = usual_recipe(len(corpus), regions.offsets[-1] * regions.stride / len(corpus), dataset.labels.outputs)
    method = structs.replace(method, **method.completing(usual)._asdict())
    return fit(dataset, Settings(method, seed, None, None), n_jobs, device, None)
