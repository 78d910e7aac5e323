"""How far a model's answers can be trusted: the figures of docs/benchmarks.md, as Markdown tables.

    python benchmarks/trust.py DATA_FOLDER [--parts calibration audit] [--sets trec] [--model fast]

DATA_FOLDER is laid out as for run.py. Each part has its usual sets, which --sets replaces. Parts share their models.
"""

import argparse
import re
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from run import read_set
from sklearn.metrics import f1_score

import textjury
from textjury.evaluation.metrics import Evaluation
from textjury.spec.overrides import parse_model
from textjury.text.tokenizer import token_spans

CALIBRATED = ["imdb", "mr", "r8", "banking77", "thucnews", "20ng"]
SAMPLED, SIZES = ["banking77", "20ng", "trec", "mr", "r8", "thucnews"], [40, 80, 150, 500, 1500]
FLIPPED_SHARE = 0.05
EXPLAINED_TEXTS = 500
DELETED_SPANS = 5


@dataclass(frozen=True)
class Bench:
    folder: Path
    model: str | None
    seed: int
    jobs: int

    def data(self, name):
        return cached_set(self.folder / name)

    def train(self, texts, y, class_weight=None, **about_rows):
        model = parse_model(self.model or "default")
        return textjury.TextClassifier(model, class_weight, self.seed, self.jobs).fit(texts, y, **about_rows)


cached_set = cache(read_set)


@cache
def trained(bench, name):
    return bench.train(*bench.data(name)[:2])


@cache
def evaluated(bench, name):
    model, (*_, texts, y) = trained(bench, name).model_, bench.data(name)
    return Evaluation.of(model, texts, y, bench.jobs)


def percent(share):
    return "-" if share is None else f"{100 * share:.1f}"


def calibration(bench, name):
    evaluation = evaluated(bench, name)
    return {
        "printed": percent(trained(bench, name).summary_.score),
        "test": percent(evaluation.scores.micro_f1),
        "calibration error": f"{evaluation.reliability.error:.3f}",
    }


def abstention(bench, name):
    evaluation, model, row = evaluated(bench, name), trained(bench, name).model_, {}
    for asked in (0.9, 0.95, 0.99):
        outcome = evaluation.abstention(model.rule(asked))
        row |= {f"{figure} at {asked}": percent(share) for figure, share in outcome.items()}
    return row


def on_other_rows(bench, name, rows, others):
    """The summary of a model of these training rows, its score on the others, and what 95% precision delivers."""
    texts, y = bench.data(name)[:2]
    model = bench.train([texts[row] for row in rows], y[rows]).model_
    evaluation = Evaluation.of(model, [texts[row] for row in others], y[others], bench.jobs)
    return model.summary, evaluation.scores.micro_f1, evaluation.abstention(model.rule(0.95))


def samples(bench, _):
    """Five random draws of each size from each set."""
    errors, held, outcomes = np.full((len(SAMPLED), len(SIZES), 5), np.nan), [], []
    for place in np.ndindex(errors.shape):
        name, size = SAMPLED[place[0]], SIZES[place[1]]
        order = np.random.default_rng([bench.seed, *place]).permutation(len(bench.data(name)[1]))
        summary, score, outcome = on_other_rows(bench, name, order[:size], order[size:])
        errors[place] = np.nan if summary.score is None else summary.score - score
        held.append(summary.interval is not None and summary.interval[0] <= score <= summary.interval[1])
        outcomes.append(outcome)
    delivered = [outcome["precision"] >= 0.92 for outcome in outcomes if outcome["coverage"]]
    return {
        "intervals that hold the score": percent(np.mean(held)),
        "bias by set": ", ".join(map(percent, np.nanmean(errors, (1, 2)))),
        "bias by size": ", ".join(map(percent, np.nanmean(errors, (0, 2)))),
        "runs that answer at 0.95": len(delivered),
        "those that deliver 0.92": percent(np.mean(delivered)),
        "mean coverage": percent(np.mean([outcome["coverage"] for outcome in outcomes])),
    }


def two_rows_a_class(bench, name):
    y = bench.data(name)[1]
    order = np.random.default_rng(bench.seed).permutation(len(y))
    rows = np.concatenate([order[y[order] == label][:2] for label in np.unique(y)])
    summary, score, _ = on_other_rows(bench, name, rows, np.setdiff1d(order, rows))
    return {"printed": summary.note if summary.score is None else percent(summary.score), "other rows": percent(score)}


def groups(bench, name):
    """The sentences of 2,000 texts are the rows, and those of 4,000 other training texts give the true score."""
    texts, y = bench.data(name)[:2]

    def sentences(rows):
        pairs = [(part, row) for row in rows for part in re.split(r"(?<=[.!?])\s+", texts[row]) if part.strip()]
        owners = np.array([row for _, row in pairs])
        return [part for part, _ in pairs], y[owners], owners

    order, row = np.random.default_rng(bench.seed).permutation(len(y)), {}
    (*own, owners), others = sentences(order[:2000]), sentences(order[2000:6000])[:2]
    for title, given in {"without groups": None, "with groups": owners}.items():
        classifier = bench.train(*own, groups=given)
        row[f"printed, true: {title}"] = f"{percent(classifier.summary_.score)}, {percent(classifier.score(*others))}"
    return row


def recall(bench, name):
    """What a recall of 0.9 delivers, for each class of 100 training rows or more in turn."""
    classifier, (_, y, texts, test_y), found = trained(bench, name), bench.data(name), []

    def has(labels, number):
        return labels[:, number] > 0 if labels.ndim == 2 else labels == number

    for number in classifier.classes_:
        if has(y, number).sum() >= 100:
            answers = classifier.predict(texts, recall={number: 0.9})
            found.append(has(answers, number)[has(test_y, number)].mean())
    return {"classes": len(found), "0.87 or more": np.sum(np.array(found) >= 0.87), "mean": percent(np.mean(found))}


def weights(bench, name):
    (texts, y, test_texts, test_y), row = bench.data(name), {}
    for title, classifier in {"plain": trained(bench, name), "balanced": bench.train(texts, y, "balanced")}.items():
        answers = classifier.predict(test_texts)
        for average in ("macro", "micro"):
            row[f"{average}-F1, {title}"] = percent(f1_score(test_y, answers, average=average, zero_division=0))
    return dict(sorted(row.items(), key=lambda item: item[0][:5]))


def explain(bench, name):
    """The label's probability once its strongest spans are deleted, against as many words deleted at random places."""
    classifier, test_texts, random = trained(bench, name), bench.data(name)[2], np.random.default_rng(bench.seed)
    texts = [test_texts[row] for row in random.permutation(len(test_texts))[:EXPLAINED_TEXTS]]
    classifier.explain(texts[0])  # loads the kernels
    seconds, labels, versions = [], [], []
    for text in texts:
        start = time.perf_counter()
        explanation = classifier.explain(text)
        seconds.append(time.perf_counter() - start)
        top = [(span.start, span.end) for span in explanation.spans if span.weight > 0][:DELETED_SPANS]
        labels.append(explanation.label)
        versions.append([text, without(text, top), without(text, random_spans_like(top, text, random))])
    own = np.arange(len(texts)), np.searchsorted(classifier.classes_, labels)
    whole, top, chance = (
        classifier.predict_proba(list(version))[own].mean() for version in zip(*versions, strict=True)
    )
    return {
        "median ms": f"{1000 * np.median(seconds):.2f}",
        "99th percentile ms": f"{1000 * np.quantile(seconds, 0.99):.2f}",
        "probability": f"{whole:.3f}",
        "top spans deleted": f"{top:.3f}",
        "random spans deleted": f"{chance:.3f}",
    }


def random_spans_like(spans, text, random):
    """Spans of as many tokens each, that do not overlap."""
    tokens = token_spans(text, True)
    sizes = random.permutation([np.sum((tokens[:, 0] >= start) & (tokens[:, 1] <= end)) for start, end in spans])
    gaps = np.sort(random.integers(len(tokens) - sizes.sum() + 1, size=len(sizes)))
    ends = gaps + np.cumsum(sizes)
    return [(tokens[end - size, 0], tokens[end - 1, 1]) for size, end in zip(sizes, ends, strict=True)]


def without(text, spans):
    for start, end in sorted(spans, reverse=True):
        text = f"{text[:start]} {text[end:]}"
    return text


def audit(bench, name):
    """Some rows get another class at random or, with several labels a text, one label added or taken away."""
    (texts, y, *_), shares = bench.data(name), []
    model = {"model": parse_model(bench.model)} if bench.model else {}
    for draw in range(3):
        random, noisy = np.random.default_rng([bench.seed, draw]), y.copy()
        flipped = random.permutation(len(y))[: round(FLIPPED_SHARE * len(y))]
        if y.ndim == 2:
            noisy[flipped, random.integers(y.shape[1], size=len(flipped))] ^= 1
        else:
            noisy[flipped] = (y[flipped] + random.integers(1, y.max() + 1, len(flipped))) % (y.max() + 1)
        start = time.perf_counter()
        suspects = textjury.audit(texts, noisy, **model, random_state=bench.seed, n_jobs=bench.jobs)
        seconds = time.perf_counter() - start
        planted = set(flipped.tolist())
        caught = [suspect for suspect in suspects[: len(flipped)] if suspect.row in planted]
        truths = [np.flatnonzero(y[one.row]).tolist() if y.ndim == 2 else y[one.row] for one in caught]
        mended = np.mean([suspect.suggested == truth for suspect, truth in zip(caught, truths, strict=True)])
        shares.append([len(caught) / len(flipped), mended, len(suspects) / len(y)])
    titles = ["flipped rows in the top 5%", "of those, suggestion right", "rows listed"]
    return dict(zip(titles, map(percent, np.mean(shares, axis=0)), strict=True)) | {"seconds": f"{seconds:.1f}"}


PARTS = {
    calibration: [*CALIBRATED, "goemotions"],
    abstention: CALIBRATED,
    samples: ["all"],
    two_rows_a_class: ["banking77"],
    groups: ["imdb"],
    recall: ["r8", "goemotions"],
    weights: ["r8", "goemotions"],
    explain: ["imdb"],
    audit: ["banking77"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[part.__name__ for part in PARTS])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--model", help="by default `default`, and for the audit its own default")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    bench = Bench(options.folder, options.model, options.seed, options.jobs)
    for part, usual_sets in PARTS.items():
        if options.parts and part.__name__ not in options.parts:
            continue
        print(f"\n## {part.__name__}\n")
        for number, name in enumerate(options.sets or usual_sets):
            row = {"set": name} | part(bench, name)
            for cells in [row, ["---"] * len(row)] * (number == 0) + [row.values()]:
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
