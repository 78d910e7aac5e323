"""The `best` preset, and what it gains and loses by asking its encoder only about doubtful texts.

python benchmarks/best.py DATA_FOLDER SET... [--jobs 1]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from run import read_set

import textjury
from textjury.evaluation.metrics import Evaluation
from textjury.model.model import Model

MOST_COMPARED = 2_000  # test texts, as asking about all of them is slow


def measure(folder, jobs):
    texts, y, test_texts, test_y = read_set(folder)
    start = time.process_time()
    model = textjury.TextClassifier("best", n_jobs=jobs).fit(texts, y).model_
    training, evaluation = time.process_time() - start, Evaluation.of(model, test_texts, test_y, jobs)
    always = Model(model.metadata, {name: array for name, array in model.arrays.items() if name != "vote.cut"})
    always.predict(test_texts[:1])  # loads the encoder
    rows, figures = np.random.default_rng(0).permutation(len(test_y))[:MOST_COMPARED], []
    for one in (model, always):
        start = time.process_time()
        score = Evaluation.of(one, [test_texts[row] for row in rows], test_y[rows], jobs).scores.micro_f1
        figures.append((score, len(rows) / (time.process_time() - start)))
    (score, rate), (full_score, full_rate) = figures
    return (
        f"| {folder.name} | {100 * evaluation.scores.micro_f1:.1f} | {evaluation.reliability.error:.3f} "
        f"| {training:.0f} | {rate:.0f} | {rate / full_rate:.1f}x | {100 * (score - full_score):+.2f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| set | score | calibration error | training, CPU s | texts a CPU second | gain | change of score |")
    for name in options.sets:
        print(measure(options.folder / name, options.jobs), flush=True)
