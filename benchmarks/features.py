"""Every feature through Python, the command line and HTTP, on a small input and a large one, as Markdown tables.

    python benchmarks/features.py [predict] [formats] [shards] [tools] [labelling] [loading] [methods]

Times are seconds. Growth is the library's time on the large input over its time on a tenth of it. A front end's ratio
is its time on the large input, less its start-up, over the library's. Start-up is what it adds on the small input.
"""

import gzip
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import polars as pl
from front_ends import command, heading, posts, race, report
from made_up import made_up
from run import timed
from serve import serving
from xopen import xopen

import textjury
from textjury.methods.catalog import METHODS
from textjury.spec.overrides import parse_model
from textjury.text.encoding import encode, learn_corpus
from textjury.text.regions import region_vectors

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
SMALL = 200  # rows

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


def tables(rows, *kind, small=SMALL):
    return [table(rows, *kind).head(size) for size in (small, rows // 10, rows)]


def single_texts(size):
    text = " ".join(table(120_000)["text"]).encode()
    return [text[:length].decode(errors="ignore") for length in (100, size // 10, size)]


def written(rows, ending="parquet"):
    path = Path(tempfile.mkdtemp(dir=FOLDER), f"rows.{ending}")
    WRITERS[ending](rows, path)
    return path


@cache
def trained(classes=10, script="latin"):
    path = FOLDER / f"{classes}-{script}.jury"
    rows = table(20_000, classes, script).with_columns(pl.col("text") + ".")  # so that no test row is one of them
    textjury.TextClassifier().fit(*rows).save(path)
    return textjury.load(path), path


def on_texts(function):
    return lambda rows: partial(function, rows["text"].to_list())


def on_labelled(function):
    return lambda rows: partial(function, rows["text"].to_list(), rows["label"].to_list())


def on_file(*words, ending="parquet"):
    """The file takes the place of `...`."""
    return lambda rows: command(*(written(rows, ending) if word is ... else word for word in words))


def predicting(name, inputs, function, path, **options):
    spelled = {
        name: "{}={}".format(*next(iter(v.items()))) if isinstance(v, dict) else v for name, v in options.items()
    }
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in spelled.items()]
    with serving(path, None) as (_, connection):

        def over_http(rows):
            parts = rows["text"].to_frame().iter_slices(1_000)
            return posts(connection.port, "/predict", [{"texts": part["text"].to_list(), **options} for part in parts])

        by_command = on_file("predict", path, ..., "-o", FOLDER / "answers.parquet", *flags)
        report(name, inputs, on_texts(function), by_command, over_http)


def predict():
    heading("predict", "command", "HTTP")
    for name, rows, kind in [
        ("a million tweets", 1_000_000, ()),
        ("a million in Cyrillic", 1_000_000, (10, "cyrillic")),
        ("a million in Chinese", 1_000_000, (10, "chinese")),
        ("200,000 of 2,000 classes", 200_000, (2_000,)),
    ]:
        classifier, path = trained(*kind)
        predicting(name, tables(rows, *kind), classifier.predict, path)
    classifier, path = trained()
    predicting("a million, abstaining", tables(1_000_000), classifier.predict_or_abstain, path, precision=0.95)
    predicting("a million, top 3", tables(1_000_000), classifier.predict_top, path, top_k=3)
    recall = {"class_0": 0.9}
    predicting(
        "a million, for a recall", tables(1_000_000), partial(classifier.predict, recall=recall), path, recall=recall
    )
    inputs = [pl.DataFrame({"text": [text]}) for text in single_texts(9_900_000)]
    predicting("one text of 10 MB", inputs, classifier.predict_proba, path)


def formats():
    heading("predict a million tweets", "command")
    classifier, path = trained()
    for ending in list(WRITERS)[1:]:
        output = FOLDER / f"answers.{ending if ending in ('jsonl', 'json', 'xlsx') else 'csv'}"
        name, inputs = (ending, tables(1_000_000)) if ending != "xlsx" else ("xlsx, 100,000", tables(100_000))
        by_command = on_file("predict", path, ..., "-o", output, ending=ending)
        report(name, inputs, on_texts(classifier.predict_proba), by_command)


def shards():
    heading("predict a million tweets in eight shards", "command")
    classifier, path = trained()

    def by_command(ending, flags, rows):
        folder = Path(tempfile.mkdtemp(dir=FOLDER))
        for number, part in enumerate(rows.iter_slices(rows.height // 8)):
            with xopen(folder / f"{number}.{ending}", "wb") as file:
                file.write(part.write_ndjson().encode())
        return lambda: command("predict", path, folder, "-o", f"{tempfile.mkdtemp(dir=FOLDER)}/", *flags)()

    for ending, *flags in [("jsonl",), ("jsonl", "--scores"), ("jsonl.zst",), ("jsonl.zst", "--keep=class_0")]:
        inputs, name = tables(1_000_000), " ".join([ending, *flags])
        report(name, inputs, on_texts(classifier.predict_proba), partial(by_command, ending, flags))


def labelling():
    heading("with 300 labels", "command")
    few, output = table(100_300).tail(300), FOLDER / "out"
    labelled, pool = written(few), [rows.select("text") for rows in tables(100_000)]
    fit = textjury.TextClassifier().fit
    by_command = on_file("train", labelled, "--unlabelled", ..., "-o", output)
    report("train, 100,000 unlabelled", pool, on_texts(lambda texts: fit(*few, unlabelled=texts)), by_command)
    by_command = on_file("pick", labelled, ..., "--output-format=csv")
    report("pick from 100,000", pool, on_texts(lambda texts: textjury.pick(texts, 100, *few)), by_command)


def tools():
    heading("tool", "command")
    (classifier, path), output, words = trained(), FOLDER / "out", FOLDER / "words"
    vocabulary, sized = learn_corpus(table(300_000)["text"]).vocabulary.first(30_000), ["-o", output, "--max-size=2MB"]
    for name, rows, function, arguments in [
        ("train fast", 300_000, textjury.TextClassifier("fast").fit, ["train", ..., "-o", output, "-m", "fast"]),
        ("train default", 300_000, textjury.TextClassifier().fit, ["train", ..., "-o", output]),
        ("train within 2 MB", 100_000, textjury.TextClassifier(max_size="2MB").fit, ["train", ..., *sized]),
        ("evaluate", 1_000_000, classifier.score, ["evaluate", path, ...]),
        ("report", 1_000_000, partial(textjury.report, classifier), ["evaluate", path, ..., "--report", output]),
        ("calibrate", 300_000, textjury.load(path).calibrate, ["calibrate", path, ..., "-o", output]),
        ("compare saved", 300_000, partial(textjury.compare, models=[path, path]), ["compare", path, path, ...]),
        ("audit", 100_000, textjury.audit, ["audit", ..., "-o", FOLDER / "audit.csv"]),
        ("compare", 50_000, partial(textjury.compare, models=["fast"]), ["compare", ..., "-m", "fast"]),
        ("vocab", 1_000_000, lambda texts, _: learn_corpus(texts, n_jobs=-1), ["vocab", ..., "-o", words]),
        (
            "regions",
            300_000,
            lambda texts, _: region_vectors(encode(texts, vocabulary), "seq", 3, 1, 2),
            ["regions", ..., "--vocab", words, "-o", output],
        ),
        (
            "vectors learn",
            30_000,
            lambda texts, _: textjury.WordVectors.learn(texts),
            ["vectors", "learn", ..., "-o", FOLDER / "words.vec"],
        ),
    ]:
        report(f"{name}, {rows:,} rows", tables(rows), on_labelled(function), on_file(*arguments))

    def explaining(text):
        return partial(classifier.explain, text)

    def by_command(text):
        return command("explain", path, "-", "--json", stdin=text.encode())

    def over_http(text):
        return posts(connection.port, "/explain", [{"text": text}])

    report("explain, 10 MB", single_texts(10_000_000), explaining, by_command)
    heading("tool", "HTTP")
    with serving(path, None) as (_, connection):
        report("explain, 100 kB", single_texts(100_000), explaining, over_http)


def loading():
    print("\n| classes | file, MB | `load` | `info` | `serve`, to its first answer |\n|" + " --- |" * 5)
    for classes in (10, 2_000):
        path = trained(classes)[1]
        times = race([partial(textjury.load, path), command("info", path)])
        start = time.perf_counter()
        with serving(path, None, settle=0):
            times = [*times, time.perf_counter() - start]
        print(f"| {classes} | {path.stat().st_size / 1e6:.0f} |", " | ".join(f"{one:.2f}" for one in times), "|")


def methods():
    """Networks train for two epochs, and the encoder is the small one."""
    models = {}
    heading("train", "command")
    for name in [*METHODS, "cnn-committee"]:
        slow = name not in METHODS or METHODS[name].slow_to_fit
        settings = ["model=intfloat/e5-small-v2"] if "encoder" in name else ["epochs=2"] * slow
        rows = 1_000 if "encoder" in name else 10_000 if slow else 100_000
        classifier, path = textjury.TextClassifier(parse_model(name, settings)), FOLDER / f"{name}.jury"
        by_command = on_file("train", ..., "-o", path, "-m", name, *(f"--set={setting}" for setting in settings))
        classifier.fit(*table(50))  # loads libraries and kernels
        report(f"`{name}`, {rows:,} rows", tables(rows, small=50), on_labelled(classifier.fit), by_command)
        models[name] = classifier, path
    heading("predict", "command", "HTTP")
    for name, (classifier, path) in models.items():
        sample = table(200_000)["text"].head(200 if "encoder" in name else 5_000)
        rows = int(float(f"{1.5 * len(sample) / timed(classifier.predict, sample)[0]:.1g}"))  # a second or two of work
        inputs = tables(min(rows, 1_000_000), small=2)
        predicting(f"`{name}`, {inputs[-1].height:,} rows", inputs, classifier.predict_proba, path)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (predict, formats, shards, tools, labelling, loading, methods)}
    for part in sys.argv[1:] or parts:
        parts[part]()
