"""Data with many labels: precision at 1, 3 and 5, training time, speed, memory and file size, beside two peers.

    python benchmarks/many_labels.py DATA_FOLDER [--sets cooking library] [--models omikuji fasttext-hs fast default]
    python benchmarks/many_labels.py --made-up 2000000 500000 --models default

A set's folder holds train.parquet and test.parquet, with the columns `text` and `label` (a list). Each measurement
has a process of its own. Times run from Python strings to labels, with kernels already compiled.
"""

import argparse
import json
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from made_up import made_up
from peers import FastText
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import textjury

TOP = 5


class Omikuji:
    """Its default settings, three Parabel trees, over the TF-IDF of words."""

    def fit(self, texts, labels):
        import omikuji

        self.words, self.labels = TfidfVectorizer(sublinear_tf=True, min_df=2), MultiLabelBinarizer(sparse_output=True)
        x, y = self.words.fit_transform(texts).sorted_indices(), self.labels.fit_transform(labels)
        with tempfile.NamedTemporaryFile("w") as file:
            print(*x.shape, y.shape[1], file=file)
            for row, own in zip(x, y.tolil().rows, strict=True):
                cells = " ".join(map("{}:{:.4f}".format, row.indices.tolist(), row.data.tolist(), strict=True))
                print(f"{','.join(map(str, own))} {cells}".strip(), file=file)
            file.flush()
            self.model = omikuji.Model.train_on_data(file.name, omikuji.Model.default_hyper_param())

    def top(self, texts):
        rows = (list(zip(x.indices.tolist(), x.data.tolist(), strict=True)) for x in self.words.transform(texts))
        return [[self.labels.classes_[label] for label, _ in self.model.predict(row, top_k=TOP)] for row in rows]

    def save(self, path):
        self.model.save(str(path))


class HierarchicalSoftmax(FastText):
    def __init__(self):
        import fasttext

        self.train = partial(fasttext.train_supervised, loss="hs", lr=1.0, verbose=0)

    def fit(self, texts, labels):
        self.names = sorted({name for row in labels for name in row})
        tags = {name: f"__label__{number}" for number, name in enumerate(self.names)}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for text, row in zip(self.prepare(texts), labels, strict=True):
                print(*map(tags.get, row), text, file=file)
            file.flush()
            tutorial = {"epoch": 25, "dim": 50, "wordNgrams": 2, "bucket": 200_000}  # for cooking, and sets as small
            options = tutorial if len(texts) < 50_000 else {"epoch": 50, "dim": 100}
            self.model = self.train(file.name, thread=os.cpu_count(), **options)

    def top(self, texts):
        return [[self.names[int(tag[9:])] for tag in row] for row in self.model.predict(self.prepare(texts), k=TOP)[0]]


class TextJury:
    def __init__(self, preset, jobs):
        self.classifier = textjury.TextClassifier(preset, n_jobs=jobs)
        self.fit, self.save = self.classifier.fit, self.classifier.save
        texts, y = made_up(6000, 3000)  # compiles the kernels
        self.fit(texts, [[f"label {label}"] for label in y])
        self.top(texts)

    def top(self, texts):
        return [[label for label, _ in row] for row in self.classifier.predict_top(texts, TOP)]


def read_set(folder):
    train = pl.read_parquet(folder / "train.parquet").sample(fraction=1, shuffle=True, seed=0)
    test = pl.read_parquet(folder / "test.parquet")
    return [frame[column].to_list() for frame in (train, test) for column in ("text", "label")]


def made_up_set(rows, classes):
    texts, y = made_up(rows + 10_000, classes, words=20)
    labels = [[f"L{label}"] for label in y.tolist()]
    return texts[:rows], labels[:rows], texts[rows:], labels[rows:]


def measure(name, load, jobs, most_texts):
    texts, labels, test_texts, test_labels = load()
    test_texts, test_labels = test_texts[:most_texts], test_labels[:most_texts]
    model = {"omikuji": Omikuji, "fasttext-hs": HierarchicalSoftmax}.get(name, partial(TextJury, name, jobs))()
    clocks = [(time.perf_counter(), time.process_time())]
    model.fit(texts, labels)
    clocks.append((time.perf_counter(), time.process_time()))
    found = model.top(test_texts)
    clocks.append((time.perf_counter(), time.process_time()))
    training, predicting = np.diff(clocks, axis=0)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        size = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    pairs = list(zip(found, map(set, test_labels), strict=True))
    result = {f"p@{k}": 100 * np.mean([len(true & set(row[:k])) / k for row, true in pairs]) for k in (1, 3, TOP)}
    result |= dict(zip(("train_s", "train_cpu_s"), training, strict=True))
    result |= dict(zip(("texts_per_s", "texts_per_cpu_s"), len(found) / predicting, strict=True))
    result |= {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, "file_mb": size / 1e6}
    return {key: round(float(value), 1) for key, value in result.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", type=Path, nargs="?")
    source.add_argument("--made-up", type=int, nargs=2, metavar=("ROWS", "LABELS"))
    parser.add_argument("--sets", nargs="+", default=["cooking", "library"])
    parser.add_argument("--models", nargs="+", default=["omikuji", "fasttext-hs", "fast", "default"])
    parser.add_argument("--jobs", type=int, default=-1, help="textjury's threads")
    parser.add_argument("--test-texts", type=int, help="use only so many: Omikuji's Python binding is slow")
    options = parser.parse_args()
    if options.made_up:
        sets = {"made-up": partial(made_up_set, *options.made_up)}
    else:
        sets = {name: partial(read_set, options.data / name) for name in options.sets}
    for set_name, load in sets.items():
        for model in options.models:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                result = process.submit(measure, model, load, options.jobs, options.test_texts).result()
            print(json.dumps({"set": set_name, "model": model} | result), flush=True)


if __name__ == "__main__":
    main()
