"""Score, training time, prediction speed, memory and file size of textjury's models and their peers.

    python benchmarks/run.py DATA_FOLDER [--sets imdb mr] [--models fasttext fast default] [--json results.jsonl]

Each subfolder of DATA_FOLDER holds train.parquet and test.parquet, with the columns `text` and `label`. Each
measurement has a process of its own. Times run from Python strings to labels, with kernels already compiled.
"""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from peers import PEERS
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer


def read_set(folder):
    """Shuffled training texts and labels, then test texts and labels. Labels are numbers, or rows of 0 and 1."""
    train = pl.read_parquet(folder / "train.parquet").sample(fraction=1, shuffle=True, seed=0)
    both = pl.concat([train, pl.read_parquet(folder / "test.parquet")])
    texts, labels, cut = both["text"].to_list(), both["label"].to_list(), train.height
    several = isinstance(labels[0], list)
    y = MultiLabelBinarizer().fit_transform(labels) if several else np.unique(labels, return_inverse=True)[1]
    return texts[:cut], y[:cut], texts[cut:], y[cut:]


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def make_model(name, seed, jobs, texts, y):
    if name in PEERS:
        return PEERS[name]()
    from textjury import TextClassifier
    from textjury.spec.overrides import parse_model

    model = TextClassifier(parse_model(name), random_state=seed, n_jobs=jobs)
    model.fit(texts[:200], y[:200]).predict(texts[200:300])  # loads the kernels, as importing does for the peers
    return model


def measure(name, folder, seed, jobs):
    texts, y, test_texts, test_y = read_set(folder)
    model = make_model(name, seed, jobs, texts, y)
    if hasattr(model, "prepare"):
        texts, test_texts = model.prepare(texts), model.prepare(test_texts)
    fit_seconds, _ = timed(model.fit, texts, y)
    seconds, predicted = timed(model.predict, test_texts)
    repeats = min(int(0.3 / seconds), 20)
    seconds = np.median([seconds, *(timed(model.predict, test_texts)[0] for _ in range(repeats))])
    one_text = np.median([timed(model.predict, [text])[0] for text in test_texts[:100]])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with tempfile.NamedTemporaryFile() as file:
        model.save(file.name)
        size = Path(file.name).stat().st_size
    return {
        "set": folder.name,
        "model": name,
        "score": round(100 * f1_score(test_y, predicted, average="micro"), 2),
        "train_s": round(fit_seconds, 3),
        "docs_per_s": round(len(test_texts) / seconds),
        "one_text_us": round(one_text * 1e6),
        "peak_mb": round(peak / 1e3),
        "file_mb": round(size / 1e6, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", help="default: all")
    parser.add_argument("--models", nargs="+", default=["fasttext", "tfidf-word12", "fast", "default"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="textjury's threads")
    parser.add_argument("--json", type=Path, help="append each result to this file")
    options = parser.parse_args()
    sets = options.sets or sorted(path.parent.name for path in options.folder.glob("*/train.parquet"))

    print(f"Ratios say how many times faster than {options.models[0]}. Peers: {', '.join(PEERS)}.")
    print(f"{'set':12}{'model':14} score  train s  ratio     docs/s  ratio  1 text µs  peak MB  file MB")
    totals = dict.fromkeys(options.models, 0.0)
    for data in sets:
        first = None
        for name in options.models:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row = process.submit(measure, name, options.folder / data, options.seed, options.jobs).result()
            first = first or row
            totals[name] += row["train_s"]
            print(
                f"{data:12}{name[:13]:14}{row['score']:6.2f}{row['train_s']:9.2f}"
                f"{first['train_s'] / row['train_s']:7.1f}"
                f"{row['docs_per_s']:11,}{row['docs_per_s'] / first['docs_per_s']:7.1f}{row['one_text_us']:11,}"
                f"{row['peak_mb']:9,}{row['file_mb']:9.1f}",
                flush=True,
            )
            if options.json:
                with options.json.open("a") as file:
                    print(json.dumps(row), file=file)
    for name, seconds in totals.items():
        print(f"{'all':12}{name[:13]:20}{seconds:9.2f}{totals[options.models[0]] / seconds:7.1f}")


if __name__ == "__main__":
    main()
