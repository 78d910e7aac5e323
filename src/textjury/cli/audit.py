"""`textjury audit`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from textjury.cli.console import progress_bars, say, show, show_json, show_table
from textjury.cli.options import (
    MODEL_HELP,
    AsJson,
    DataFiles,
    Fitting,
    LabelledReading,
    OutputKind,
    Settings,
    Verbatim,
    chosen_model,
)
from textjury.cli.outputs import check_output
from textjury.data.names import counted, listed
from textjury.data.source import format_by_name
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.data.labelled import Labelled
    from textjury.evaluation.audit import Suspect

Folds = Annotated[int, Option(min=2, max=100, metavar="K", help="How many parts the rows are cut into.")]
_REVIEW_HELP = "Write every row, suspects first, to correct in a spreadsheet (such as review.xlsx) and train from."
_EXCERPT = 70  # characters


def audit(
    data: DataFiles,
    *,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help=_REVIEW_HELP)] = None,
    output_format: OutputKind = None,
    verbatim: Verbatim = False,
    top: Annotated[int, Option(min=0, metavar="N", help="How many suspects to show.")] = 20,
    as_json: AsJson = False,
    model: Annotated[str, Option("--model", "-m", metavar="NAME", help=MODEL_HELP)] = "fast",
    settings: Settings = None,
    folds: Folds = 5,
    reading: LabelledReading,
    fitting: Fitting,
) -> None:
    """Find the rows whose label is probably wrong."""
    piped = str(output) == "-" or (output is None and output_format is not None)
    if piped and as_json:
        raise InputError("--json and the table cannot both go to standard output. Name a file with -o.")
    output = None if piped else output
    check_output(output, *data, *fitting.files, *([Path(model)] if model.lower().endswith(".json") else []))
    from textjury.data.review import review_table
    from textjury.data.writer import write_table
    from textjury.evaluation import audit as analysis

    specification = chosen_model(model, settings)
    rows, options = fitting.read(reading, data, whole=True)
    with fitting.cluster(), progress_bars() as progress:
        options["random_state"] = fitting.seed
        suspects = analysis.audit(
            rows.texts, rows.labels.to_list(), specification, folds=folds, progress=progress, **options
        )

    if output or piped:
        kind = output_format or (output and format_by_name(output)) or "csv"
        write_table([review_table(rows, suspects, kind)], output, output_format, verbatim=verbatim)
    if as_json:
        show_json({"n": len(rows.texts), "suspects": [_as_record(suspect, rows) for suspect in suspects]})
    elif not piped:
        _show_suspects(suspects, rows, top)
    if output:
        say(f"Wrote every row to {output}, suspects first. Correct the column {listed(rows.columns.labels)}, then run:")
        say(f"  {_training_command(output, rows, fitting)}")
    elif suspects and not (piped or as_json):
        say("To correct them in a spreadsheet, add -o review.xlsx.")


def _as_record(suspect: Suspect, rows: Labelled) -> dict[str, Any]:
    return {
        "row": rows.row_numbers.item(suspect.row),
        "given": suspect.given,
        "suggested": suspect.suggested,
        "score": suspect.score,
        "duplicate_of": rows.row_numbers.item(suspect.duplicates[0]) if suspect.duplicates else None,
        "text": rows.texts[suspect.row],
    }


def _show_suspects(suspects: list[Suspect], rows: Labelled, top: int) -> None:
    def named(labels: object) -> object:
        return ", ".join(map(str, labels)) or "-" if isinstance(labels, list) else labels

    def excerpt(row: int) -> str:
        text = " ".join(rows.texts[row][: 20 * _EXCERPT].split())
        return text if len(text) <= _EXCERPT else text[: _EXCERPT - 3] + "..."

    def numbers(places: tuple[int, ...]) -> str:
        return ", ".join(map(str, rows.row_numbers[list(places[:6])])) + (", ..." if places[6:] else "")

    def labels_of(places: tuple[int, ...]) -> str:
        return " / ".join(dict.fromkeys(str(named(labels)) for labels in rows.labels.gather(list(places)).to_list()))

    show(f"{len(suspects):,} of {counted(len(rows.texts), 'row')} may have a wrong label.")
    if suspects[:top]:
        lines = (
            [rows.row_numbers[one.row], f"{one.score:.3f}", named(one.given), named(one.suggested), excerpt(one.row)]
            for one in suspects[:top]
        )
        show_table(["row", "score", "label", "suggestion", "text"], lines, left=5)
    if groups := list({one.duplicates[0]: one.duplicates for one in suspects if one.duplicates}.values()):
        show()
        show(f"Duplicates with different labels: {counted(len(groups), 'text')}.")
    if groups[:top]:
        lines = ([numbers(group), labels_of(group), excerpt(group[0])] for group in groups[:top])
        show_table(["rows", "labels", "text"], lines, left=3)


def _training_command(path: Path, rows: Labelled, fitting: Fitting) -> str:
    columns = rows.columns
    options = [("-o", "model.jury"), *(("--text", name) for name in columns.text)]
    options += [("--label", name) for name in columns.labels]
    options += [
        ("--label-separator", columns.label_separator or ""),
        *((f"--{name}", getattr(fitting, name) or "") for name in ("weight", "group", "time")),
    ]
    return shlex.join(["textjury", "train", str(path), *(word for option in options if option[1] for word in option)])
