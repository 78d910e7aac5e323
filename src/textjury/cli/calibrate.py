"""`textjury calibrate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.console import show
from textjury.cli.info import show_summary
from textjury.cli.options import DataFiles, Device, Jobs, LabelledReading, ModelFile
from textjury.cli.outputs import check_output


def calibrate(
    model: ModelFile,
    data: DataFiles,
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write; it may be MODEL.")
    ],
    jobs: Jobs = -1,
    device: Device = "auto",
    reading: LabelledReading,
) -> None:
    """Correct a model's confidence and thresholds from fresh labelled rows."""
    check_output(output, *data)
    from textjury.model import storage
    from textjury.training import recalibration
    from textjury.training.dataset import Dataset

    jury = storage.load(model, device=device)
    rows = reading.read(data, remembered=jury.columns)
    jury = recalibration.calibrate(jury, Dataset.for_validation(rows.texts, rows.labels, jury.labels), jobs)
    storage.save(jury, output)
    show_summary(jury.summary)
    show()
    show(f"Saved {output}.")
