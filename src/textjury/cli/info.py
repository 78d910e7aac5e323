"""`textjury info`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from textjury.cli.console import MOST_CLASSES_SHOWN, show, show_json, show_table
from textjury.cli.options import AsJson, ModelFile
from textjury.data.names import listed
from textjury.model.display import file_size

if TYPE_CHECKING:
    from textjury.model.metadata import Summary


def info(
    model: ModelFile,
    *,
    phrases: Annotated[int, Option(min=0, max=100, metavar="N", help="Telling phrases to list for each class.")] = 6,
    as_json: AsJson = False,
) -> None:
    """Describe a model: its jury, classes and telling phrases."""
    from msgspec import to_builtins

    from textjury.model import storage
    from textjury.model.phrases import telling_phrases

    jury, size = storage.load(model), model.stat().st_size
    classes = list(zip(jury.classes, telling_phrases(jury, phrases), strict=True))
    if as_json:
        facts = {
            "bytes": size,
            "multilabel": jury.multilabel,
            "columns": jury.columns,
            "settings": jury.metadata.settings,
            "summary": jury.summary,
            "methods": jury.methods,
            "classes": [{"label": label, "phrases": telling} for label, telling in classes],
        }
        show_json(to_builtins(facts))
        return
    show(f"File        {model} ({file_size(size)})")
    show(f"Classes     {len(classes):,}, {'any number' if jury.multilabel else 'one'} for each text")
    if jury.columns:
        show(f"Columns     text {listed(jury.columns.text)}; label {listed(jury.columns.labels)}")
    show_summary(jury.summary)
    if (unlisted := len(classes) - MOST_CLASSES_SHOWN) > 0:
        classes = sorted(classes, key=lambda own: -len(own[1]))[:MOST_CLASSES_SHOWN]
    show_table(["class", "telling phrases"], ([label, ", ".join(telling)] for label, telling in classes), left=2)
    if unlisted > 0:
        show(f"and {unlisted:,} more, which --json lists")


def show_summary(summary: Summary) -> None:
    for name, words in summary.facts().items():
        show(f"{name:<12}{words}")
    for headings, rows in summary.tables():
        show_table(headings, rows)
