"""`textjury explain`"""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from textjury.cli.console import encodable, say, show, show_json, show_table
from textjury.cli.options import AsJson, ModelFile
from textjury.data.names import listed
from textjury.data.terminal import printable
from textjury.model.display import percent
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.model.explanation import Explanation

_WHOLE = 5_000  # characters: of a longer text, only the parts near the evidence are shown
# Faint and strong. Blue and orange stay apart for colour-blind readers.
_FOR = ("color(16) on color(153)", "bold color(16) on color(75)")
_AGAINST = ("underline color(16) on color(223)", "bold underline color(16) on color(215)")


def explain(
    model: ModelFile,
    text: Annotated[str, Argument(metavar="TEXT", help="The text, or - to read it from standard input.")],
    *,
    label: Annotated[str | None, Option(metavar="NAME", help="Explain this label, not the one given.")] = None,
    spans: Annotated[int, Option(min=1, max=1000, metavar="N", help="The most words and phrases to mark.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show the words and phrases for and against a text's label."""
    from textjury.model import storage
    from textjury.model.explanation import explain_prediction

    jury = storage.load(model)
    asked = None if label is None else jury.classes[jury.labels.number_of(label)]
    text = _read_standard_input() if text == "-" else text
    corpus = jury.encode([text])
    predictions = jury.predictions(corpus)
    given = [jury.classes[number] for number in predictions.given[1]]
    if predictions.unfamiliar[0]:
        say("Warning: The text is unlike the training texts, so this answer is a guess.")
    if as_json:
        show_json(asdict(explain_prediction(jury, corpus, predictions, asked, spans)) | {"predicted": given})
        return
    labels = given if asked is None and given else [asked]
    found = [explain_prediction(jury, corpus, predictions, one, spans) for one in labels]
    for number, one in enumerate(sorted(found, key=lambda one: -one.probability)):
        if number:
            show()
        instead = "" if one.label in given else f"; the model gives {listed(given) or 'no label'}"
        show(f"{one.label} ({percent(one.probability)}){instead}")
        _show_evidence(text, one)


def _read_standard_input() -> str:
    from textjury.runtime.limits import MAX_TEXT_BYTES

    content = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"Standard input is longer than the limit of {MAX_TEXT_BYTES >> 20} MB for one text.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError("Standard input is not UTF-8 text.") from None


def _show_evidence(text: str, explanation: Explanation) -> None:
    """The text with its spans coloured or, where there is no colour, marked [+for+] and [-against-]."""
    from rich.console import Console
    from rich.text import Text

    from textjury.model.explanation import pieces

    console, marked = Console(soft_wrap=True), Text()
    coloured = console.color_system is not None and not console.no_color
    for piece in pieces(text, explanation.spans, whole=_WHOLE):
        shown = encodable(printable(piece.text.replace("\r\n", "\n"), keep="\t\n"))
        sign, styles = ("+", _FOR) if piece.weight > 0 else ("-", _AGAINST)
        if piece.weight and coloured:
            marked.append(shown, styles[piece.strength > 0.5])
        else:
            marked.append(f"[{sign}{shown}{sign}]" if piece.weight else shown)
    marked.rstrip()
    show()
    console.print(marked)
    if explanation.spans:
        rows = ([" ".join(span.text.split()), f"{span.weight:+.2f}"] for span in explanation.spans)
        show_table(["evidence", "log-odds"], rows)
