"""One short text in one Python call, beside fastText: microseconds, and fastText's time over ours.

python benchmarks/one_text.py DATA_FOLDER [SET...]
"""

import sys
import time
from pathlib import Path

import numpy as np
from peers import PEERS
from run import read_set

import textjury

CALLS = ["predict", "predict_proba", "predict_top", "predict_or_abstain"]
SHORT_TEXTS = ["mr", "banking77", "trec", "thucnews", "goemotions"]


def microseconds(calls):
    """Of each `(function, inputs)`: the best of nine rounds, taken in turn so that all meet the same machine."""
    rounds = np.empty((9, len(calls)))
    for place in np.ndindex(rounds.shape):
        function, inputs = calls[place[1]]
        start = time.thread_time()
        for given in inputs:
            function(given)
        rounds[place] = (time.thread_time() - start) / len(inputs)
    return 1e6 * rounds.min(axis=0)


if __name__ == "__main__":
    print("| set | fastText | model |", " | ".join(CALLS), "|")
    for name in sys.argv[2:] or SHORT_TEXTS:
        texts, y, asked, _ = read_set(Path(sys.argv[1], name))
        labels = [np.flatnonzero(row).tolist() for row in y] if y.ndim == 2 else y
        fasttext = PEERS["fasttext"]()
        fasttext.fit(fasttext.prepare(texts), y)
        peer = fasttext.model.predict, fasttext.prepare(asked[:500])
        for model in ("fast", "default"):
            classifier, lists = textjury.TextClassifier(model).fit(texts, labels), [[text] for text in asked[:500]]
            theirs, *ours = microseconds([peer, *((getattr(classifier, call), lists) for call in CALLS)])
            print(f"| {name} | {theirs:.1f} | {model} |", " | ".join(f"{t:.1f} ({theirs / t:.2f}x)" for t in ours), "|")
