"""`textjury train`"""

import shlex
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from textjury.cli.console import progress_bars, say, show
from textjury.cli.info import show_summary
from textjury.cli.options import MODEL_HELP, DataFiles, Fitting, LabelledReading, Settings, chosen_model
from textjury.cli.outputs import check_output
from textjury.data.names import counted
from textjury.model.display import file_size
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.data.labelled import Labelled
    from textjury.model.model import Model

_UNLABELLED_HELP = "More texts to learn from. Name the training file to use its rows that have no label."


def train(
    data: DataFiles,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: Annotated[str, Option("--model", "-m", metavar="NAME", help=MODEL_HELP)] = "default",
    settings: Settings = None,
    max_size: Annotated[str | None, Option(metavar="SIZE", help="The largest model file to make, such as 2MB.")] = None,
    unlabelled: Annotated[list[Path] | None, Option(metavar="FILE", help=_UNLABELLED_HELP)] = None,
    reading: LabelledReading,
    fitting: Fitting,
) -> None:
    """Train a model on labelled texts, or on the NAME.regions.npz that regions wrote."""
    start = time.perf_counter()
    check_output(
        output, *data, *fitting.files, *unlabelled or (), *([Path(model)] if model.lower().endswith(".json") else [])
    )
    from textjury.model import storage
    from textjury.model.rehearsal import rehearse

    if len(data) == 1 and data[0].name.endswith(".regions.npz"):
        if (
            model != "default"
            or max_size
            or unlabelled
            or any((fitting.weight, fitting.class_weight, fitting.group, fitting.time, fitting.validation))
        ):
            raise InputError("Region files fix the method and hold no weights: only --set and the seed can change it.")
        trained = _from_regions(data[0], output, settings or [], fitting)
    else:
        trained = _from_texts(data, unlabelled or [], chosen_model(model, settings), max_size, reading, fitting)
    size = storage.save(trained, output)
    rehearse(trained, everything=False)  # so that the first `predict` compiles nothing
    show_summary(trained.summary)
    show()
    show(f"Saved {output} ({file_size(size)}) after {time.perf_counter() - start:.1f} s.")


def _from_texts(
    data: list[Path],
    unlabelled: list[Path],
    model: Any,
    max_size: str | None,
    reading: LabelledReading,
    fitting: Fitting,
) -> Model:
    from textjury.training import train as training

    rows, options = fitting.read(reading, data)
    options |= {"unlabelled": _unlabelled_texts(rows, data, unlabelled, reading), "picked": rows.picked}
    if model == "distilled" and not unlabelled:
        say("Without --unlabelled, the encoders have nothing to teach with, and distilled is the same as default.")
    with fitting.cluster(), progress_bars() as progress:
        options |= {"max_size": max_size, "progress": progress, "seed": fitting.seed}
        trained = training.train(rows.stored_texts, rows.labels, model, **options)
    trained.columns = rows.columns
    return trained


def _unlabelled_texts(rows: Labelled, data: list[Path], paths: list[Path], reading: LabelledReading) -> Sequence[str]:
    others = [path for path in paths if path not in data]
    own = rows.unlabelled if others != paths else []
    if own:
        say(f"Learning from the text of the {counted(len(own), 'row')} without a label.")
    elif rows.unlabelled and not paths:
        options = shlex.join(word for path in data for word in ("--unlabelled", str(path)))
        say(f"To learn from the rows without a label too, add {options}")
    return [*own, *replace(reading, text=None).read_texts(others, rows.columns.text)[0]] if others else own


def _from_regions(data: Path, output: Path, settings: list[str], fitting: Fitting) -> Model:
    from textjury.data.staged import read_regions, staged_paths
    from textjury.training.staged import train_on_regions

    check_output(output, *staged_paths(data))
    regions, labels = read_regions(data)
    method = chosen_model(f"{regions.kind}-cnn", ["monitor=true", *settings])
    return train_on_regions(regions, labels, method, seed=fitting.seed, n_jobs=fitting.jobs, device=fitting.device)
