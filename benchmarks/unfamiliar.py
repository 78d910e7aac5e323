"""How many off-topic texts a model stops at 95% precision, and how many of its own, as a Markdown table.

    python benchmarks/unfamiliar.py DATA_FOLDER [--model fast] [--rows 150] [--first-class 1]

DATA_FOLDER is laid out as for run.py. A text is stopped if it is unfamiliar or if the model is too unsure of it.
"""

import argparse
import base64
from pathlib import Path

import numpy as np
from run import read_set

import textjury


def cases(folder, first_class):
    """For each model its name, its training texts and labels, and the texts that it is asked about."""
    tests = {name: read_set(folder / name)[2] for name in ("trec", "mr", "imdb")}
    texts, y, test_texts, test_y = (np.array(part, object) for part in read_set(folder / "banking77"))
    kept, own = y % 8 == first_class, test_y % 8 == first_class
    random = np.random.default_rng(0)
    buried = [f"{text}\n{base64.encodebytes(random.bytes(75_000)).decode()}" for text in test_texts[own][::8]]
    asked = {"its own": test_texts[own], "other intents": test_texts[~own], "trec": tests["trec"], "mr": tests["mr"]}
    yield "an eighth of banking77", texts[kept], y[kept], asked | {"its own, in 100 kB of base64": buried}
    texts, y, test_texts, _ = read_set(folder / "r8")
    yield "r8", texts, y, {"its own": test_texts, "imdb": tests["imdb"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rows", type=int, help="train on no more than so many")
    parser.add_argument("--first-class", type=int, default=0, choices=range(8), help="which eighth of banking77")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| model | texts | unfamiliar, % | stopped, % |\n| --- | --- | --- | --- |")
    for name, texts, y, asked in cases(options.folder, options.first_class):
        classifier = textjury.TextClassifier(options.model, n_jobs=options.jobs)
        model = classifier.fit(list(texts[: options.rows]), y[: options.rows].tolist()).model_
        for source, others in asked.items():
            answers = model.predict(list(others), options.jobs, model.rule(precision=0.95))
            unfamiliar, stopped = 100 * answers.unfamiliar.mean(), 100 * answers.abstained.mean()
            print(f"| {name} | {source} | {unfamiliar:.1f} | {stopped:.1f} |")


if __name__ == "__main__":
    main()
