"""`textjury info`"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from textjury.cli.console import MOST_CLASSES_SHOWN, file_size, percent, show, show_json, show_table
from textjury.cli.options import AsJson, ModelFile
from textjury.data.names import listed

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
    metric = "micro-F1" if summary.metric == "micro_f1" else "accuracy"
    show(
        f"Trained on  {summary.rows:,} rows"
        + f", and {summary.guessed_rows:,} with guessed labels" * bool(summary.guessed_rows)
    )
    if summary.score is None:
        show(f"Validation  cannot tell: {summary.note}")
    else:
        show(f"Validation  {percent(summary.score)} {metric} on {summary.validation_rows:,} {summary.note}")
    if summary.interval:
        show(f"Interval    {' to '.join(map(percent, summary.interval))} (95%), for new rows from the same source")
    if summary.baseline is not None:
        show(f"Baseline    {percent(summary.baseline)}, by always giving the commonest class")
    if summary.macro_f1 is not None:
        show(f"Macro-F1    {percent(summary.macro_f1)}, where every class counts alike")
    if summary.size_cost is not None:
        show(f"Size limit  changed the {metric} by {0 - 100 * summary.size_cost:+.1f} points")
    if summary.rare_classes:
        lines = (
            [rare.label, f"{rare.rows:,}", percent(rare.recall), percent(rare.precision)]
            for rare in summary.rare_classes
        )
        show_table(["weakest rare classes", "rows", "found", "right when given"], lines)
    show_table(
        ["member", metric, "weight", "size"],
        (
            [
                member.name,
                percent(member.score),
                percent(member.weight),
                file_size(member.bytes) if member.bytes else "-",
            ]
            for member in summary.members
        ),
    )
