"""`textjury pick`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from textjury.cli.console import progress_bars, say
from textjury.cli.options import (
    DataFiles,
    Device,
    Jobs,
    LabelledReading,
    OutputFile,
    OutputKind,
    Settings,
    chosen_model,
)
from textjury.cli.outputs import check_output
from textjury.data.names import counted, listed
from textjury.data.source import Source, format_by_name
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.data.to_label import PartlyLabelled

_MODEL_HELP = "The model that you will train. One with an encoder, such as distilled, picks better."


def pick(
    data: DataFiles,
    *,
    count: Annotated[int, Option("--rows", "-n", min=1, metavar="N", help="How many rows to pick.")] = 100,
    output: OutputFile = None,
    output_format: OutputKind = None,
    model: Annotated[str, Option("--model", "-m", metavar="NAME", help=_MODEL_HELP)] = "default",
    settings: Settings = None,
    reading: LabelledReading,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed picks the same rows.")] = 0,
    jobs: Jobs = -1,
    device: Device = "auto",
) -> None:
    """Choose the rows most worth labelling. Name the files that are labelled so far too."""
    output = None if str(output) == "-" else output
    check_output(output, *data, *([Path(model)] if model.lower().endswith(".json") else []))
    from textjury.data.to_label import PartlyLabelled, has_labels
    from textjury.data.writer import write_table
    from textjury.training.picking import choose

    specification, kind = chosen_model(model, settings), output_format or (output and format_by_name(output)) or "csv"
    text, label = reading.text or (), reading.label[0] if reading.label else None
    if len(reading.label or ()) > 1:
        raise InputError("pick takes one label column. For several labels a text, part them with --label-separator.")
    if output and output.is_file() and has_labels(Source(output), text, label):
        raise InputError(
            f"{output} holds labels, which would be lost. Write to another file, and name it among the data."
        )
    given = PartlyLabelled.read(reading.sources(data), text, label, reading.label_separator)
    say(f"Text: {listed(given.text)}. Label: '{given.label}', filled in for {counted(len(given.rows), 'row')}.")
    with progress_bars() as progress:
        so_far = given.texts[given.rows].to_list(), given.labels
        picks = choose(given.texts.to_list(), count, *so_far, specification, seed, jobs, device, progress)
    if not picks.rows:
        raise InputError(f"{given.table} has no text that still needs a label.")

    write_table([given.to_label(picks, reading.label_separator, kind)], output, output_format)
    if output:
        say(f"Wrote {counted(len(picks.rows), 'row')} to {output}. Fill in the column '{given.label}', then run:")
        say(f"  {_training_command(given, output, model, reading)}")


def _training_command(given: PartlyLabelled, output: Path, model: str, reading: LabelledReading) -> str:
    labelled = given.table.paths_of(given.rows)
    unlabelled = given.table.paths_of(sorted(set(range(len(given.texts))) - set(given.rows.tolist())))
    options = [("--unlabelled", str(path)) for path in unlabelled] + [("--text", name) for name in reading.text or ()]
    options += [("--label", given.label if reading.label else ""), ("--label-separator", reading.label_separator or "")]
    options += [("--model", "" if model == "default" else model), ("-o", "model.jury")]
    words = [word for option in options if option[1] for word in option]
    return shlex.join(["textjury", "train", *map(str, labelled), str(output), *words])
