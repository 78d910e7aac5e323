"""How `default` scales with texts, labels, file size and threads, and how quickly the command starts.

python benchmarks/scale.py DATA_FOLDER [texts] [labels] [memory] [threads] [start]
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from made_up import made_up
from run import make_model, read_set, timed

EXAMPLE = Path(__file__).parents[1] / "examples" / "tickets.csv"


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def perturbed(texts, copy):
    """A tenth of the words are dropped, and one in twenty gets a suffix that is new to this copy."""
    random, changed = np.random.default_rng(copy), []
    for words in map(str.split, texts):
        fates = random.random(len(words)).tolist()
        pairs = zip(words, fates, strict=True)
        changed.append(" ".join(f"{word}x{copy}" if fate > 0.95 else word for word, fate in pairs if fate > 0.1))
    return changed


def texts(folder):
    once, y, _, _ = read_set(folder / "imdb")
    model = make_model("default", 0, -1, once, y)
    tenfold = once + [text for copy in range(1, 10) for text in perturbed(once, copy)]
    small, large = timed(model.fit, once, y)[0], timed(model.fit, tenfold, np.tile(y, 10))[0]
    return f"imdb: {small:.1f} s. Ten times imdb: {large:.1f} s ({large / small:.1f}x), peak {peak_gb():.1f} GB."


def labels(_):
    made, y = made_up(210_000, 2_000)
    model = make_model("default", 0, -1, made, y % 5)
    seconds, _ = timed(model.fit, made[:200_000], y[:200_000])
    predicting, accuracy = timed(model.score, made[200_000:], y[200_000:])
    return (
        f"2,000 labels, 200,000 texts: {seconds:.0f} s, peak {peak_gb():.1f} GB, "
        f"accuracy {accuracy:.1%}, {10_000 / predicting:,.0f} docs/s."
    )


def memory(_):
    header, rows = EXAMPLE.read_bytes().split(b"\n", 1)
    with tempfile.TemporaryDirectory() as scratch:
        model, data, peaks = Path(scratch, "tickets.jury"), Path(scratch, "many.csv"), []
        subprocess.run(["textjury", "train", EXAMPLE, "-o", model], capture_output=True, check=True)
        for megabytes in (100, 1_000, 3_000):
            with data.open("wb") as file:
                file.writelines([header + b"\n", *[rows] * (megabytes * 10**6 // len(rows))])
            with subprocess.Popen(["textjury", "predict", model, data], stdout=subprocess.DEVNULL) as predicting:
                _, status, usage = os.wait4(predicting.pid, 0)  # RUSAGE_CHILDREN would count training's peak too
            if status:
                raise RuntimeError("predict failed")
            peaks.append(f"{usage.ru_maxrss / 1e3:.0f} MB for {megabytes:,} MB of CSV")
    return f"predict's peak: {', '.join(peaks)}."


def threads(folder):
    lines = []
    for name in ("imdb", "20ng", "banking77"):
        train, y, test, _ = read_set(folder / name)
        results = []
        for jobs in (1, 2):
            model = make_model("default", 0, jobs, train, y)
            fitting = min(timed(model.fit, train, y)[0] for _ in range(3))
            many = test * (1 + 10**7 // sum(map(len, test)))
            results.append((fitting, min(timed(model.predict, many)[0] for _ in range(3)), model.predict_proba(test)))
        (fit1, predict1, answers1), (fit2, predict2, answers2) = results
        same = "identical" if np.array_equal(answers1, answers2) else "DIFFERENT"
        lines.append(
            f"{name}, 2 threads against 1: training {fit1 / fit2:.2f}x, predicting {predict1 / predict2:.2f}x, {same}."
        )
    return "\n".join(lines)


def start(_):
    with tempfile.TemporaryDirectory() as scratch:

        def command(*arguments):
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": scratch}, "capture_output": True, "check": True}
            return timed(lambda: subprocess.run(["textjury", *arguments], input=b"Where is my parcel?\n", **options))[0]

        model = Path(scratch) / "tickets.jury"
        first, again = (command("train", EXAMPLE, "-o", model) for _ in range(2))
        helping, predicting = (
            np.median([command(*words) for _ in range(5)]) for words in (["--help"], ["predict", model])
        )
    return f"first train: {first:.1f} s, then {again:.1f} s. --help: {helping:.2f} s. predict: {predicting:.2f} s."


if __name__ == "__main__":
    parts = {part.__name__: part for part in (texts, labels, memory, threads, start)}
    for name in sys.argv[2:] or parts:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:  # its own peak of memory
            print(process.submit(parts[name], Path(sys.argv[1])).result(), flush=True)
