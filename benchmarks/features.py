"""Every feature through Python, the command line and HTTP, on a small input and a large one, as Markdown tables.

    python benchmarks/features.py [predict] [formats] [tools] [methods]

A front end's ratio is its time on the large input, less its start-up, over that of the library call under it.
Start-up is what it adds to the library's time on the small input.
"""

import gzip
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

import msgspec
import polars as pl
from made_up import made_up
from run import timed
from serve import received, serving

import textjury
from textjury.jury.presets import PRESETS
from textjury.models.catalog import METHODS

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
SMALL = 200  # rows
CLIENTS = 8  # each sends 1,000 texts at a time

WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda rows, path: rows.write_csv(path, separator="\t"),
    "csv.gz": lambda rows, path: path.write_bytes(gzip.compress(rows.write_csv().encode(), 1)),
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "txt": lambda rows, path: path.write_text("\n".join(rows["text"]), "utf-8"),
    "fasttext": lambda rows, path: path.write_text(
        "\n".join("__label__" + rows["label"] + " " + rows["text"]), "utf-8"
    ),
    "xlsx": pl.DataFrame.write_excel,
}


@cache
def table(rows, classes=10, script="latin"):
    texts, y = made_up(rows, classes, script)
    return pl.DataFrame({"text": texts, "label": "class_" + pl.Series(y).cast(pl.String)})


def written(rows, ending="parquet"):
    path = FOLDER / f"rows.{ending}"
    WRITERS[ending](rows, path)
    return path


@cache
def trained(classes=10, script="latin"):
    rows, path = table(20_000, classes, script), FOLDER / f"{classes}-{script}.jury"
    classifier = textjury.TextClassifier().fit(rows["text"], rows["label"])
    classifier.save(path)
    classifier.explain("a b c")  # loads the kernels
    return classifier, path


def command(*arguments, stdin=None):
    line = [sys.executable, "-m", "textjury", *arguments]
    return min(timed(lambda: subprocess.run(line, input=stdin, capture_output=True, check=True))[0] for _ in range(2))


def seconds(function, *arguments):
    """The best of up to three tries, within about a second."""
    first = timed(function, *arguments)[0]
    return min([first, *(timed(function, *arguments)[0] for _ in range(min(int(1 / first), 2)))])


def report(name, inputs, library, *front_ends):
    """`library` and each front end take an input and give seconds."""
    small, large = map(library, inputs)
    cells = [name, f"{small:.3g}", f"{large:.3g}"]
    for front_end in front_ends:
        own_small, own_large = map(front_end, inputs)
        cells += [f"{own_small:.3g}", f"{own_large:.3g}", f"{(own_large - own_small + small) / large:.1f}x"]
    print("|", " | ".join(cells), "|", flush=True)


def heading(title, *front_ends):
    columns = [title, "Python: small, s", "large, s"]
    columns += [part for name in front_ends for part in (f"{name}: small, s", "large, s", "ratio")]
    print("\n|", " | ".join(columns), "|\n|" + " --- |" * len(columns))


def predicting(name, large, classifier, path, ending="parquet", port=None):
    def over_http(rows):
        bodies = [msgspec.json.encode({"texts": part["text"].to_list()}) for part in rows.iter_slices(1_000)]
        with ThreadPoolExecutor(CLIENTS) as clients:
            return seconds(lambda: list(clients.map(post, bodies)))

    def post(body):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", "/predict", body)
            received(connection)

    output = FOLDER / f"answers.{ending if ending in ('parquet', 'jsonl', 'json', 'xlsx') else 'csv'}"
    report(
        name,
        [table(SMALL), large],
        lambda rows: seconds(classifier.predict_proba, rows["text"].to_list()),
        lambda rows: command("predict", path, written(rows, ending), "-o", output),
        *([over_http] if port else []),
    )


def predict():
    heading("predict", "command", "HTTP")
    one_text = pl.DataFrame({"text": [" ".join(table(120_000)["text"]).encode()[:9_900_000].decode(errors="ignore")]})
    for name, large, kind in [
        ("a million tweets", table(1_000_000), ()),
        ("one text of 10 MB", one_text, ()),
        ("300 classes, 200,000 texts", table(200_000, 300), (300,)),
        ("Cyrillic, 300,000 texts", table(300_000, 10, "cyrillic"), (10, "cyrillic")),
        ("Chinese, 300,000 texts", table(300_000, 10, "chinese"), (10, "chinese")),
    ]:
        classifier, path = trained(*kind)
        with serving(path, None) as (_, connection):
            predicting(name, large, classifier, path, port=connection.port)


def formats():
    heading("predict a million tweets", "command")
    for ending in list(WRITERS)[1:]:
        rows = 100_000 if ending == "xlsx" else 1_000_000
        predicting(ending + " (100,000)" * (ending == "xlsx"), table(rows), *trained(), ending)


def tools():
    heading("tool", "command")
    (classifier, path), output = trained(), FOLDER / "out"

    def labelled(name, size, call, *words):
        report(
            f"{name}, {size:,} rows",
            [table(SMALL), table(size)],
            lambda rows: seconds(call, rows["text"].to_list(), rows["label"].to_list()),
            lambda rows: command(*(written(rows) if word is ... else word for word in words)),
        )

    for preset in ("fast", "default"):
        labelled(
            f"train {preset}", 100_000, textjury.TextClassifier(preset).fit, "train", ..., "-o", output, "-m", preset
        )
    labelled("evaluate", 1_000_000, classifier.score, "evaluate", path, ...)
    labelled(
        "report", 300_000, lambda *rows: textjury.report(classifier, *rows), "evaluate", path, ..., "--report", output
    )
    labelled("audit", 50_000, textjury.audit, "audit", ..., "-o", FOLDER / "audit.csv")
    labelled("compare", 20_000, lambda *rows: textjury.compare(*rows, ["fast"]), "compare", ..., "-m", "fast")
    report(
        "explain, one text of 10 MB",
        [table(SMALL)["text"][0], " ".join(table(120_000)["text"])],
        lambda text: seconds(classifier.explain, text),
        lambda text: command("explain", path, "-", "--json", stdin=text.encode()),
    )
    report(
        "load and list phrases, 300 classes",
        [path, trained(300)[1]],
        lambda model: seconds(lambda: textjury.load(model).telling_phrases()),
        lambda model: command("info", model),
    )


def methods():
    """The command and the server run one code path for every method, so here the yardstick is growth."""
    print(
        "\n| method | train: 1,000 rows, s | 10,000 rows, s | predict: 1,000 rows, s | 10,000 rows, s |\n|"
        + " --- |" * 5
    )
    for name in [*METHODS, *PRESETS]:
        if name in ("encoder", "best", "cnn-committee"):  # these take minutes, and are timed on real data
            continue
        method = METHODS.get(name)
        spec = method(epochs=2) if method and method.slow else name
        textjury.TextClassifier(spec).fit(*table(50)).predict(["a"])
        fitting, answering = [], []
        for texts, labels in (table(1_000), table(10_000)):
            classifier = textjury.TextClassifier(spec)
            fitting.append(timed(classifier.fit, texts, labels)[0])
            answering.append(timed(classifier.predict, texts)[0])
        print(f"| {name} |", " | ".join(f"{time:.2g}" for time in fitting + answering), "|", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (predict, formats, tools, methods)}
    for part in sys.argv[1:] or parts:
        parts[part]()
