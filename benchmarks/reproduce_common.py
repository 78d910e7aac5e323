"""What the two reproduction commands share: training on a whole training set once, and scoring on its test set."""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch._dynamo  # noqa: F401  (PyTorch's optimizers import it, which should count against no experiment)

from textjury.spec.overrides import parse_model
from textjury.text.encoding import batches
from textjury.training.train import train


class Experiment(NamedTuple):
    data: str
    model: str
    settings: str = ""  # as for `textjury train --set`, with spaces between them
    classes: tuple[str, ...] = ()  # by default, all


def read(path, classes):
    rows = pl.read_parquet(path)
    rows = rows.filter(pl.col("label").is_in(classes)) if classes else rows
    return rows["text"].to_list(), rows["label"].to_list()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def measure(experiment, training, test, options):
    specification = parse_model(experiment.model, [*experiment.settings.split(), "folds=0"])
    memory, start = peak_megabytes(), time.process_time()
    model = train(*training, specification, seed=options.seed, n_jobs=options.jobs, device=options.device)
    seconds, memory = time.process_time() - start, peak_megabytes() - memory

    texts, truth = test[0], np.array([model.classes.index(label) for label in test[1]])
    scores = np.hstack([list(dict(model.scores(model.encode(texts[part]))).values()) for part in batches(texts, 2**22)])
    votes = [np.tensordot(model.vote.weights, scores, 1), *scores]
    whole, *members = [
        100 * np.mean((vote.argmax(1) if vote.shape[1] > 1 else vote[:, 0] > 0) == truth) for vote in votes
    ]
    line = f"accuracy {whole:5.2f}   training {seconds:6.1f} CPU s, {memory:4.0f} MB"
    return line + (f"   best member {max(members):.2f}, mean {np.mean(members):.2f}" if len(members) > 1 else "")


def main(description, experiments):
    parser = argparse.ArgumentParser(description=description, epilog=f"Experiments: {', '.join(experiments)}")
    parser.add_argument("folder", type=Path, help="holds SET/train.parquet and SET/test.parquet")
    parser.add_argument("patterns", nargs="*", default=["*"], help="the experiments to run, such as 'imdb/*'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    chosen = [name for name in experiments if any(fnmatch(name, pattern) for pattern in options.patterns)]
    if not chosen:
        parser.error("no experiment has such a name: --help lists them")
    for name in chosen:
        experiment = experiments[name]
        data = [
            read(options.folder / experiment.data / f"{part}.parquet", experiment.classes) for part in ("train", "test")
        ]
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:  # for its own peak of memory
            print(f"{name:28} {process.submit(measure, experiment, *data, options).result()}", flush=True)
