"""How a result is shown: its numbers, and the HTML for a notebook. Users' texts and labels stay text."""

from collections.abc import Iterable, Sequence
from html import escape


def percent(share: float | None, missing: str = "-") -> str:
    return missing if share is None else f"{share:.1%}"


def file_size(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def block(*parts: str) -> str:
    """Joins what the other functions made. The classes stop a notebook from setting "$5 or $6" as a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing, if there are no rows."""

    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}><bdi>{escape(str(cell))}</bdi></{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return body and f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"


def marked(pieces: Iterable[tuple[str, float, float]]) -> str:
    """A text, from (piece, weight, strength): blue for a positive weight, and orange and dotted for a negative one."""

    def mark(text: str, weight: float, strength: float) -> str:
        colour, line = ("37, 117, 220", "none") if weight > 0 else ("236, 118, 24", "underline dotted")
        style = f"background-color: rgba({colour}, {0.12 + 0.48 * strength:.2f}); text-decoration: {line}"
        return f'<span style="{style}" title="{weight:+.2f} log-odds">{escape(text)}</span>' if weight else escape(text)

    return f'<blockquote dir="auto" style="white-space: pre-wrap">{"".join(mark(*one) for one in pieces)}</blockquote>'
