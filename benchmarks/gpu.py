"""Networks on a GPU, as Markdown tables: an epoch beside the CPU and stock PyTorch, or whole trainings.

python benchmarks/gpu.py epochs DATA_FOLDER/imdb
python benchmarks/gpu.py models DATA_FOLDER/banking77 lstm best
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import stock
import torch
from run import read_set, timed

from textjury import TextClassifier
from textjury.spec.overrides import parse_model
from textjury.text.encoding import learn_corpus

PEERS = {"seq-cnn": stock.SeqCNN, "lstm": stock.LSTM, "lstm-last": lambda: stock.LSTM(64), "kim-cnn": stock.KimCNN}


def epochs(folder, *names):
    texts, y, _, _ = read_set(folder)
    corpus, rows = learn_corpus(texts), np.arange(len(y))
    print("| one epoch, s | 2 CPU cores | GPU | GPU, `batch_size=128` | stock PyTorch, GPU |\n|" + " --- |" * 5)
    for name in names or [*PEERS, "mlp", "dpcnn"]:

        def ours(device, *settings, name=name):
            method = parse_model(name, ["epochs=1", *settings])
            return partial(stock.own_epoch, method, corpus, y, device=device, threads=2)

        larger = ours("cuda", "batch_size=128") if name != "seq-cnn" else None
        peer = partial(stock.stock_epoch, PEERS[name](), corpus, y, device="cuda") if name in PEERS else None
        cells = [f"{_warm(epoch, rows):.1f}" if epoch else "" for epoch in (ours("cpu"), ours("cuda"), larger, peer)]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


def _warm(epoch, rows):
    epoch(rows[:1280])  # loads the kernels
    return epoch(rows)


def models(folder, *names):
    texts, y, test_texts, test_y = read_set(folder)
    print("| model | GPU: score | training, s | texts/s | 2 cores: score | training, s | texts/s |\n|" + " --- |" * 7)
    for name in names:
        cells = []
        for device in ("cuda", "cpu"):
            classifier = TextClassifier(parse_model(name), n_jobs=2, device=device)
            classifier.fit(texts[:100], y[:100]).predict(texts[:100])  # loads the kernels
            seconds = timed(classifier.fit, texts, y)[0]
            predicting, score = min(timed(classifier.score, test_texts, test_y) for _ in range(2))
            cells += [f"{100 * score:.1f}", f"{seconds:.1f}", f"{len(test_texts) / predicting:,.0f}"]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    {"epochs": epochs, "models": models}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
