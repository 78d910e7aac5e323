"""Tiny encoders with random weights, built on the spot, so that no test needs the network."""

import string
from functools import cache

import numpy as np
import pytest
import scipy.sparse

from textjury.methods.base import Task
from textjury.methods.targets import Targets
from textjury.text.encoding import learn_corpus

TOPICS = [["goal", "match", "team"], ["bread", "soup", "salt"], ["star", "moon", "orbit"]]
FILLER = ["the", "of", "and", "very", "some", "today", "here", "about"]
PIECES = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *(word for topic in TOPICS for word in topic), *FILLER]
PIECES += [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase), "[", "]", "é", "##é"]
_WIDE_LAYER = {"distilbert": "hidden_dim", "gpt2": "n_inner"}


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """tiny_encoder(kind) is the folder of a model with three layers and a window of 32 tokens."""
    pytest.importorskip("transformers")
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    @cache
    def build(kind="bert"):
        folder = tmp_path_factory.mktemp(kind)
        tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(PIECES)}, unk_token="[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer, unk_token="[UNK]", pad_token="[PAD]", cls_token="[CLS]", sep_token="[SEP]"
        ).save_pretrained(folder)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "max_position_embeddings": 34}
        sizes[_WIDE_LAYER.get(kind, "intermediate_size")] = 64
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(PIECES), pad_token_id=1, **sizes)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            transformers.AutoModel.from_config(config).save_pretrained(folder)
        return str(folder)

    return build


@pytest.fixture(scope="session")
def sentences():
    """sentences(rows) gives texts, and the number of each one's topic."""

    def make(rows, seed=0):
        random, labels = np.random.default_rng(seed), np.arange(rows) % len(TOPICS)
        words = [[*random.choice(TOPICS[n], 3), *random.choice(FILLER, random.integers(1, 5))] for n in labels]
        return [" ".join(random.permutation(text)) for text in words], labels

    return make


@pytest.fixture(scope="session")
def task_of():
    def make(texts, labels, weights=None, **options):
        positives = scipy.sparse.csr_array(np.eye(max(labels) + 1, dtype=np.float32)[labels])
        weights = np.ones(len(texts), np.float32) if weights is None else np.asarray(weights, np.float32)
        return Task(learn_corpus(texts, True, 1), Targets(positives, True, weights), device="cpu", **options)

    return make
