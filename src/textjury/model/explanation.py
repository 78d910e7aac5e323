"""Why the jury gave a text its label."""

from dataclasses import dataclass

import numpy as np

from textjury.model.labels import Label
from textjury.model.model import Model
from textjury.model.predictions import Predictions
from textjury.runtime.errors import InputError
from textjury.text.corpus import Corpus
from textjury.text.tokenizer import token_spans

_LONGEST_SPAN = 4  # tokens
_JOINING_SHARE = 0.4  # a neighbour joins a span if it pulls the same way at least this hard
_FAINTEST_SHARE = 0.05  # of the strongest token


@dataclass(frozen=True)
class Span:
    """`text[start:end]`, and what it adds to the label's log-odds: for the label if positive, against if negative."""

    start: int
    end: int
    weight: float
    text: str


@dataclass(frozen=True)
class Explanation:
    label: Label
    probability: float
    spans: tuple[Span, ...]  # strongest first, and never overlapping


def explain(model: Model, text: str, label: Label | None = None, max_spans: int = 20) -> Explanation:
    """The evidence for and against `label`, which by default is the likeliest one."""
    if not isinstance(text, str):
        raise InputError(f"explain takes one text as a string, not {type(text).__name__}")
    corpus = model.encode([text])
    return explain_prediction(model, corpus, model.predictions(corpus), label, max_spans)


def explain_prediction(
    model: Model, corpus: Corpus, predictions: Predictions, label: Label | None, most: int
) -> Explanation:
    """The same for one text that has its prediction already."""
    text, probabilities = corpus.texts[0], predictions.all_probabilities()[0]
    if label is None:
        given = predictions.given[1]
        number = int(given[probabilities[given].argmax()] if len(given) else probabilities.argmax())
    else:
        number = model.labels.number_of(label)
    evidence = model.evidence(corpus, _direction(model, probabilities, number))
    spans = _spans(text, token_spans(text, model.vocabulary.lowercase, model.vocabulary.folding), evidence, most)
    return Explanation(model.classes[number], float(probabilities[number]), spans)


def _direction(model: Model, probabilities: np.ndarray, number: int) -> np.ndarray:
    """The gradient of a class's log-odds with respect to the outputs: up its own, and down its likely rivals'."""
    if model.labels.outputs < len(model.classes):
        return np.array([1 if number else -1], np.float32)
    direction = np.zeros(len(probabilities), np.float32)
    if not model.multilabel:
        rivals = np.where(np.arange(len(probabilities)) == number, 0, probabilities + 1e-300)
        direction[:] = -rivals / rivals.sum()
    direction[number] = 1
    return direction


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest values, in order, without sorting the rest."""
    rank = int(np.clip(len(values) - count, 0, len(values) - 1))
    places = np.flatnonzero(values >= np.partition(values, rank)[rank])
    return places[np.argsort(-values[places], kind="stable")][:count]


def _spans(text: str, bounds: np.ndarray, evidence: np.ndarray, most: int) -> tuple[Span, ...]:
    """Grow a span from the strongest token that is still free, and again."""
    # One character can fold into several tokens, which then stand or fall together.
    firsts = np.flatnonzero(bounds[:, 0] >= np.concatenate([[0], bounds[:-1, 1]])[: len(bounds)])
    if not len(firsts):
        return ()
    starts, ends = bounds[firsts, 0], np.maximum.reduceat(bounds[:, 1], firsts)
    free = np.add.reduceat(evidence, firsts)
    faintest, spans = np.abs(free).max() * _FAINTEST_SHARE, list[Span]()
    for seed in _largest(np.abs(free), most * _LONGEST_SPAN).tolist():
        if len(spans) == most or abs(free[seed]) <= faintest:
            continue
        first = last = seed
        while last - first + 1 < _LONGEST_SPAN:
            left = free[first - 1] / free[seed] if first else 0
            right = free[last + 1] / free[seed] if last + 1 < len(free) else 0
            if max(left, right) < _JOINING_SHARE:
                break
            first, last = (first - 1, last) if left > right else (first, last + 1)
        start, end = int(starts[first]), int(ends[last])
        spans.append(Span(start, end, float(free[first : last + 1].sum()), text[start:end]))
        free[first : last + 1] = 0
    return tuple(sorted(spans, key=lambda span: -abs(span.weight)))
