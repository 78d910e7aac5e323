"""Training a region CNN from region vectors that were made beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from msgspec.structs import replace

from textjury.methods.region_cnn.methods import BowCNN, SeqCNN
from textjury.methods.region_cnn.recipe import usual_recipe
from textjury.model.inputs import encode_labels
from textjury.model.metadata import Seat
from textjury.model.model import Model
from textjury.runtime.errors import InputError
from textjury.spec.jury import Jury
from textjury.text.corpus import Corpus
from textjury.text.regions import Kind, region_words
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary
from textjury.training.train import train


@dataclass(frozen=True)
class Regions:
    vectors: scipy.sparse.csr_array  # [regions, dimensions]
    offsets: np.ndarray  # [texts + 1]: where each text's regions start
    vocabulary: Vocabulary
    kind: Kind
    region: int
    stride: int
    padding: int


def train_on_regions(regions: Regions, labels: Any, method: SeqCNN | BowCNN, **options: Any) -> Model:
    """A model that reads raw texts. `options` are those of `train`.

    Laid end to end, a text's regions are a text in which the same network, striding a whole region at a time, meets
    exactly those regions. So the fused kernels train on them as they are.
    """
    fixed = ("region", "stride", "padding")
    if not isinstance(method, SeqCNN | BowCNN) or any(
        getattr(method, name) not in (getattr(type(method)(), name), getattr(regions, name)) for name in fixed
    ):
        raise InputError("the region files fix the method, its region, its stride and its padding")
    size, texts = regions.region, [""] * (len(regions.offsets) - 1)
    words = region_words(regions.vectors, regions.kind, size, len(regions.vocabulary))
    nothing = Spellings.of(["?"])  # the spelling of an empty place
    corpus = Corpus(words.ravel(), regions.offsets.astype(np.int64) * size, regions.vocabulary, nothing, texts)
    # Dropping a word would shift every later region.
    method = replace(method, region=size, word_dropout=0.0, max_words=len(regions.vocabulary))
    usual = usual_recipe(len(texts), len(words) * regions.stride / len(texts), encode_labels(labels)[0].outputs)
    method = replace(method, **method.completing(usual)._asdict())
    model = train(corpus, labels, Jury((replace(method, stride=size, padding=0),), folds=1), **options)
    method, record = replace(method, stride=regions.stride, padding=regions.padding), model.record
    record = replace(record, seats=(Seat(method, 0),), settings=replace(record.settings, model=method))
    return Model(record, model.arrays | {"phrases": model.arrays["phrases"][:0]}, model.device)
