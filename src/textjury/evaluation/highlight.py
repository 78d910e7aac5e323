"""A text cut into the pieces that an explanation marks, for a terminal or a page to colour."""

from collections.abc import Sequence
from typing import NamedTuple

from textjury.model.explanation import Span

_WHOLE = 600  # characters: a text this short is never shortened
_CONTEXT = 60  # characters kept on each side of a span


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
