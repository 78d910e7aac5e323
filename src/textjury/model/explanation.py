"""Why the jury gave a text its label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
_WHOLE = 600  # characters: a text this short is never shortened
_CONTEXT = 60  # characters kept on each side of a span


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
    _text = ""  # kept for a notebook to show. It is no field, so that JSON leaves it out

    def _repr_html_(self) -> str:
        from textjury.model import display

        return display.block(
            display.paragraph(f"{self.label}: {self.probability:.1%}. Blue speaks for it, and orange against it."),
            display.marked(pieces(self._text, self.spans)),
            display.table(["span", "log-odds"], ([span.text, f"{span.weight:+.2f}"] for span in self.spans)),
        )


class Piece(NamedTuple):
    text: str
    weight: float = 0.0  # 0 between spans
    strength: float = 0.0  # the weight's size, as a share of the largest


def pieces(text: str, spans: Sequence[Span], *, whole: int = _WHOLE) -> list[Piece]:
    """The text in order. If it is longer than `whole`, stretches far from every span give way to "[…]"."""
    strongest = max((abs(span.weight) for span in spans), default=0) or 1
    found, at = [], 0

    def add_gap(end: int) -> None:
        gap = text[at:end]
        if len(text) > whole and len(gap) > 3 * _CONTEXT:
            gap = f"{gap[:_CONTEXT]} […] {gap[-_CONTEXT:]}"
        if gap:
            found.append(Piece(gap))

    for span in sorted(spans, key=lambda span: span.start):
        add_gap(span.start)
        found.append(Piece(span.text, span.weight, abs(span.weight) / strongest))
        at = span.end
    add_gap(len(text))
    return found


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
    explanation = Explanation(model.classes[number], float(probabilities[number]), spans)
    object.__setattr__(explanation, "_text", text)
    return explanation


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
