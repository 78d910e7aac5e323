"""Networks on a GPU, as Markdown tables: an epoch beside stock PyTorch, then whole trainings beside the CPU's.

python benchmarks/gpu.py epochs DATA_FOLDER/imdb
python benchmarks/gpu.py models DATA_FOLDER/trec seq-cnn lstm best
"""

import sys
from pathlib import Path

import numpy as np
import stock
import torch
from run import read_set, timed

from textjury import TextClassifier
from textjury.jury.presets import parse_model
from textjury.text.encoding import learn_corpus

PEERS = {"seq-cnn": stock.SeqCNN, "lstm": stock.LSTM, "lstm-last": lambda: stock.LSTM(64), "kim-cnn": stock.KimCNN}


def epochs(folder, *names):
    texts, y, _, _ = read_set(folder)
    data = learn_corpus(texts), y, np.arange(len(y)), "cuda"
    print("| one epoch, s | textjury | stock PyTorch |\n| --- | --- | --- |")
    for name in names or PEERS:  # cuDNN plans each new shape, so the better of two epochs counts
        ours = min(stock.own_epoch(parse_model(name, ["epochs=1"]), *data) for _ in range(2))
        theirs = min(stock.stock_epoch(PEERS[name](), *data) for _ in range(2))
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} |", flush=True)


def models(folder, *names):
    texts, y, test_texts, test_y = read_set(folder)
    print("| model | GPU: score | training, s | texts/s | CPU: score | training, s | texts/s |\n|" + " --- |" * 7)
    for name in names:
        cells = []
        for device in ("cuda", "cpu"):
            classifier = TextClassifier(parse_model(name), device=device)
            classifier.fit(texts[:100], y[:100]).predict(texts[:100])  # loads the kernels
            seconds = timed(classifier.fit, texts, y)[0]
            predicting, score = min(timed(classifier.score, test_texts, test_y) for _ in range(2))
            cells += [f"{100 * score:.1f}", f"{seconds:.1f}", f"{len(test_texts) / predicting:,.0f}"]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    {"epochs": epochs, "models": models}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
