"""`textjury evaluate`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from textjury.cli.console import percent, say, show, show_json, show_table
from textjury.cli.options import AsJson, DataFiles, Device, Jobs, LabelledReading, ModelFile, Precision
from textjury.cli.outputs import check_output
from textjury.data.names import counted, listed
from textjury.runtime.errors import InputError


def evaluate(
    model: ModelFile,
    data: DataFiles,
    *,
    as_json: AsJson = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page of plots and mistakes.")] = None,
    precision: Precision = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    reading: LabelledReading,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    if report:
        check_output(report, model, *data)
    from textjury.data.cells import packed
    from textjury.evaluation.metrics import Evaluation
    from textjury.model import storage
    from textjury.model.inputs import match_labels

    jury = storage.load(model, device=device)
    rows = reading.read(data, remembered=jury.columns)
    truth, unseen = match_labels(rows.labels, jury.labels)
    truth = truth.toarray() > 0 if jury.multilabel else truth.indices
    evaluation = Evaluation(jury.judge(packed(rows.text_column), n_jobs=jobs), truth, jury.classes, unseen)
    if unseen and not evaluation.scores.support[: len(jury.classes)].any():
        raise InputError(
            f"The model knows none of the labels in {listed(rows.columns.labels)}, such as {listed(unseen[:3])}. "
            f"Its classes are {listed(jury.classes, 5)}. Name the right column with --label."
        )
    figures = evaluation.figures()
    if unseen:
        affected = counted(figures["unseen_rows"], "row")
        say(f"Warning: Labels that the model never saw count as errors, in {affected}: {listed(unseen, 10)}.")
    if precision is not None:
        figures["abstention"] = {"asked": precision} | evaluation.abstention(
            jury.trusted(evaluation.verdicts, precision)
        )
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
    show(f"Calibration error  {figures['calibration_error']:.3f}")
    if abstention := figures.get("abstention"):
        asked, delivered, coverage = map(percent, abstention.values())
        show(f"Precision          {delivered} (asked for {asked})")
        show(f"Coverage           {coverage}")
    show_table(
        ["class", "precision", "recall", "F1", "rows"],
        (
            [
                scores["label"],
                *(percent(scores[name]) for name in ("precision", "recall", "f1")),
                f"{scores['support']:,}",
            ]
            for scores in figures["classes"]
        ),
    )
    if figures["confusions"]:
        show_table(
            ["true label", "mistaken for", "rows"], (list(pair.values()) for pair in figures["confusions"]), left=2
        )
