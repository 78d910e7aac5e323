"""`textjury train`"""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.console import file_size, progress_bars, show
from textjury.cli.info import show_summary
from textjury.cli.options import MODEL_HELP, DataFile, Fitting, LabelledReading, Settings, chosen_model
from textjury.cli.outputs import check_output


def train(
    data: DataFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: Annotated[str, Option("--model", "-m", metavar="NAME", help=MODEL_HELP)] = "default",
    settings: Settings = None,
    max_size: Annotated[str | None, Option(metavar="SIZE", help="The largest model file to make, such as 2MB.")] = None,
    reading: LabelledReading,
    fitting: Fitting,
) -> None:
    """Train a model on labelled texts."""
    start = time.perf_counter()
    check_output(output, data, *([Path(model)] if model.lower().endswith(".json") else []))
    from textjury import storage
    from textjury.jury import training

    specification = chosen_model(model, settings)
    rows = reading.read(data, weight=fitting.weight)
    with progress_bars() as progress:
        trained = training.train(
            rows.texts,
            rows.labels.to_list(),
            specification,
            max_size=max_size,
            progress=progress,
            **fitting.arguments(rows),
        )
    trained.columns = rows.columns
    size = storage.save(trained, output)
    show_summary(trained.summary)
    show()
    show(f"Saved {output} ({file_size(size)}) after {time.perf_counter() - start:.1f} s.")
