"""`textjury evaluate`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from textjury.cli.console import MOST_CLASSES_SHOWN, say, show, show_json, show_table
from textjury.cli.options import AsJson, DataFiles, Device, Jobs, LabelledReading, ModelFile, Precision
from textjury.cli.outputs import check_output
from textjury.cli.thresholds import Thresholds
from textjury.data.names import counted, listed
from textjury.model.display import percent


def evaluate(
    model: ModelFile,
    data: DataFiles,
    *,
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page of plots and mistakes.")] = None,
    precision: Precision = None,
    thresholds: Thresholds,
    jobs: Jobs = -1,
    device: Device = "auto",
    reading: LabelledReading,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    if report:
        check_output(report, model, *data)
    from textjury.data.labels import distinct_cells
    from textjury.evaluation.metrics import Evaluation
    from textjury.model import storage

    jury = storage.load(model, device=device)
    rows = reading.read(data, remembered=jury.columns)
    rule, abstaining = thresholds.rule(jury, None), thresholds.rule(jury, precision)
    labels, places = distinct_cells(rows.labels)
    evaluation = Evaluation.of(jury, rows.packed_texts, labels, jobs, rule, places)
    figures = evaluation.figures()
    if evaluation.unseen:
        affected = counted(figures["unseen_rows"], "row")
        say(
            f"Warning: Labels that the model never saw count as errors, in {affected}: {listed(evaluation.unseen, 10)}."
        )
    if evaluation.trained_on:
        say(f"Warning: About {evaluation.trained_on:.0%} of these rows were trained on. New rows will score lower.")
    if precision is not None:
        figures["abstention"] = {"asked": precision} | evaluation.abstention(abstaining)
    if report:
        from textjury.evaluation.report.page import render
        from textjury.runtime.files import atomic_write

        names = ["standard input" if str(path) == "-" else path.absolute().name for path in data]
        title = f"{model.name} on {', '.join(names[:3])}{', ...' if names[3:] else ''}"
        page = render(jury, rows.texts, evaluation, title=title, row_numbers=rows.row_numbers, precision=precision)
        with atomic_write(report) as file:
            file.write(page.encode(errors="replace"))  # a file's name need not be Unicode
        say(f"Wrote {report}.")
    if as_json:
        show_json(figures)
    else:
        _show_figures(figures, jury.multilabel)


def _show_figures(figures: dict[str, Any], multilabel: bool) -> None:
    show(f"Rows               {figures['n']:,}")
    show(f"Accuracy           {percent(figures['accuracy'])}{' (every label right)' if multilabel else ''}")
    if multilabel:
        show(f"Micro-F1           {percent(figures['micro_f1'])}")
    show(f"Macro-F1           {percent(figures['macro_f1'])}")
    show(f"Average precision  {percent(figures['average_precision'])}")
    show(f"ROC-AUC            {percent(figures['roc_auc'])}")
    for name in ("precision", "recall") if multilabel else ("recall",) if len(figures["classes"]) > 5 else ():
        show(f"{name.title() + ' at k':<19}" + ", ".join(f"{percent(at[name])} at {at['k']}" for at in figures["at_k"]))
    show(f"Unfamiliar texts   {percent(figures['unfamiliar'])}")
    show(f"Calibration error  {figures['calibration_error']:.3f}")
    if abstention := figures.get("abstention"):
        asked, delivered, coverage = map(percent, abstention.values())
        show(f"Precision          {delivered} (asked for {asked})")
        show(f"Coverage           {coverage}")
    classes = figures["classes"]
    if (unlisted := len(classes) - MOST_CLASSES_SHOWN) > 0:
        classes = sorted(classes, key=lambda scores: -scores["support"])[:MOST_CLASSES_SHOWN]
    show_table(
        ["class", "precision", "recall", "F1", "average precision", "rows"],
        (
            [
                scores["label"],
                *(percent(scores[name]) for name in ("precision", "recall", "f1", "average_precision")),
                f"{scores['support']:,}",
            ]
            for scores in classes
        ),
    )
    if unlisted > 0:
        show(f"and {unlisted:,} rarer ones, which --json lists")
    if figures["confusions"]:
        show_table(
            ["true label", "mistaken for", "rows"], (list(pair.values()) for pair in figures["confusions"]), left=2
        )
