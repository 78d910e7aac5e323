"""How `default` scales with texts, labels, file size and threads, and how quickly the command starts.

python benchmarks/scale.py DATA_FOLDER [texts] [labels] [memory] [threads] [start]
python benchmarks/scale.py DATA_FOLDER stream:0.3 fasttext:0.3 stream:8   (gigabytes of text; these need Linux)
"""

import multiprocessing
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import polars as pl
from made_up import growing, made_up
from run import make_model, read_set, timed

import textjury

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


def watched(command):
    """Run it, and describe its CPU time and the peak of the memory that no file backs."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.05)
    if ended[1]:
        raise RuntimeError(f"{command[:3]} failed")
    cpu = ended[2].ru_utime + ended[2].ru_stime
    return f"{cpu:.0f} CPU s, {time.perf_counter() - start:.0f} s, peak {peak / 1e6:.2f} GB"


def write_lines(path, gigabytes):
    """In fastText's format, which both tools read."""
    with path.open("wb") as file:
        for made, y in growing():
            lines = pl.DataFrame(["__label__" + pl.Series(y).cast(pl.String) + " " + made])
            lines.write_csv(file, include_header=False, quote_style="never")
            if file.tell() > gigabytes * 1e9:
                return


def stream(_, gigabytes):
    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "lines.txt"), Path(scratch, "lines.jury")
        write_lines(data, float(gigabytes))
        cost = watched([sys.executable, "-m", "textjury", "train", data, "-o", model])
        made, y = next(growing(seed=1))
        accuracy = np.mean(textjury.load(model).predict(made).astype(int) == y)
    return f"default on {gigabytes} GB: {cost}, accuracy {accuracy:.1%}."


def fasttext(_, gigabytes):
    from fasttext import load_model

    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "lines.txt"), Path(scratch, "lines.bin")
        write_lines(data, float(gigabytes))
        options = f"epoch=3, lr=1.0, wordNgrams=2, bucket=200_000, dim=50, verbose=0, thread={joblib.cpu_count()}"
        program = f"import fasttext; fasttext.train_supervised('{data}', {options}).save_model('{model}')"
        cost, (made, y) = watched([sys.executable, "-c", program]), next(growing(seed=1))
        accuracy = np.mean([int(labels[0][-1]) for labels in load_model(str(model)).predict(made.to_list())[0]] == y)
    return f"fastText, 3 epochs, on {gigabytes} GB: {cost}, accuracy {accuracy:.1%}."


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

        def in_turn():  # so that a slow minute hits all alike
            importing = timed(subprocess.run, [sys.executable, "-c", "import numpy, polars"])[0]
            warm = command("--help"), command("predict", model)
            shutil.rmtree(Path(scratch, "textjury"))
            return importing, *warm, command("predict", model)

        imports, helping, predicting, cold = np.median([in_turn() for _ in range(7)], axis=0)
    return (
        f"first train: {first:.1f} s, then {again:.1f} s. --help: {helping:.2f} s. predict: {predicting:.2f} s, "
        f"or {cold:.1f} s with no compiled kernels. Importing NumPy and Polars: {imports:.2f} s."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (texts, labels, memory, threads, start, stream, fasttext)}
    for name, *sizes in (word.split(":") for word in sys.argv[2:] or list(parts)[:-2]):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:  # its own peak of memory
            print(process.submit(parts[name], Path(sys.argv[1]), *sizes).result(), flush=True)
