"""Accuracy with few labels: a random draw of labelled rows, with the other training rows as unlabelled text.

python benchmarks/few_labels.py DATA/banking77 --rows 100 300 1000 --models default distilled+ tfidf > results.jsonl
python benchmarks/few_labels.py results.jsonl --plot docs/images/few-labels.png

A set is a folder with train.parquet and test.parquet. A model is a preset, or a peer: tfidf, fasttext or frozen. After
a preset, `+` adds the unlabelled text, `+pick` also lets `pick` choose the rows, in rounds, and `+names` has no
labelled rows but the classes' names.
"""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from peers import FastText, Tfidf
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import textjury
from textjury.methods.encoder import plan
from textjury.text.encoding import learn_corpus

LINES = {
    "distilled+pick": ("distilled, rows chosen by pick", "#0b3d91", "-"),
    "distilled+": ("distilled, with unlabelled text", "#1f7fdf", "-"),
    "default+": ("default, with unlabelled text", "#2a9d6f", "-"),
    "frozen": ("frozen MiniLM + logistic regression", "#444444", "--"),
    "tfidf": ("TF-IDF + LinearSVC", "#888888", "--"),
    "fasttext": ("fastText", "#aaaaaa", ":"),
}


def peer_answers(name, texts, labels, test):
    classes, numbers = np.unique(labels, return_inverse=True)
    if name == "frozen":
        from textjury.methods.encoder.backbone import Backbone

        encoder = textjury.Encoder(plan.sentence_model(learn_corpus(texts)), max_tokens=plan.SENTENCE_TOKENS)
        backbone, peer = Backbone(encoder, "cpu"), LogisticRegression(C=100, max_iter=300)
        texts, test = (normalize(backbone.vectors(own, [-1], 1, lambda *_: None)[:, 0]) for own in (texts, test))
    elif name == "fasttext":
        peer, texts, test = FastText(100), FastText.prepare(texts), FastText.prepare(test)
    else:
        peer = Tfidf(analyzer="char_wb", ngram_range=(1, 5))
    peer.fit(texts, numbers)
    return classes[peer.predict(test)]


def picked_rows(train, rows, preset, options):
    """In `--rounds` rounds of equal size. The second result tells the chosen rows from the random ones."""
    texts, labels, own, picked = train["text"].to_list(), train["label"], [], []
    for size in map(len, np.array_split(np.arange(rows), options.rounds)):
        so_far = [texts[row] for row in own], labels[own].to_list()
        new = textjury.pick(texts, size, *so_far, preset, random_state=options.seed, n_jobs=options.jobs)
        own, picked = own + new, picked + [place % 5 > 0 for place in range(len(new))]
    return own, picked


def measure(train, test, name, rows, options):
    preset, plus, how = name.partition("+")
    own, picked = np.random.RandomState(options.seed).permutation(train.height)[:rows], None
    if how == "pick":
        own, picked = picked_rows(train, rows, preset, options)
    texts, labels, start, told = train["text"][own].to_list(), train["label"][own].to_list(), time.process_time(), {}
    if how == "names":
        labels = sorted(set(train["label"]))
        texts = [label.replace("_", " ") for label in labels]
    if name in ("tfidf", "fasttext", "frozen"):
        answers = peer_answers(name, texts, labels, test["text"].to_list())
    else:
        model = textjury.TextClassifier(preset, n_jobs=options.jobs)
        summary = model.fit(texts, labels, unlabelled=train["text"] if plus else None, picked=picked).summary_
        told = {"cpu_s": round(time.process_time() - start, 1), "guessed": summary.guessed_rows}
        told |= {"printed": summary.score and round(100 * summary.score, 1), "interval": summary.interval}
        answers = model.predict(test["text"])
    return {"score": round(100 * float(np.mean(answers == test["label"].to_numpy())), 2), **told}


def plot(results, path):
    import matplotlib.pyplot as plt

    means = results.filter(set="banking77").group_by("model", "rows").agg(pl.col("score").mean()).sort("rows")
    figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    for name, (label, colour, style) in LINES.items():
        line = means.filter(model=name)
        axes.plot(line["rows"], line["score"], style, marker="o", markersize=4, color=colour, label=label)
    sizes = means["rows"].unique().to_list()
    axes.set(xscale="log", xlabel="labelled rows of banking77 (77 classes)", ylabel="test accuracy, %")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize=9)
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["default", "default+"])
    parser.add_argument("--rows", nargs="+", type=int, default=[300])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--test-rows", type=int, default=1_500)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if options.plot:
        return plot(pl.read_ndjson(options.sets[0]), options.plot)
    for folder in options.sets:
        train, test = (pl.read_parquet(folder / f"{split}.parquet") for split in ("train", "test"))
        test = test[np.random.RandomState(0).permutation(test.height)[: options.test_rows]]
        for name, rows, seed in product(options.models, options.rows, options.seeds):
            options.seed = seed
            case = {"set": folder.name, "model": name, "rows": rows, "seed": options.seed, "test_rows": test.height}
            print(json.dumps(case | measure(train, test, name, rows, options)), flush=True)


if __name__ == "__main__":
    main()
