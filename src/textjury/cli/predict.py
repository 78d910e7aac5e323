"""`textjury predict`"""

import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.console import progress_bars, say
from textjury.cli.options import DataFile, Jobs, ModelFile, OutputFile, OutputKind, Precision, Reading
from textjury.cli.outputs import check_output


def predict(
    model: ModelFile,
    data: DataFile = Path("-"),
    *,
    output: OutputFile = None,
    output_format: OutputKind = None,
    precision: Precision = None,
    top_k: Annotated[int, Option("--top-k", "-k", min=0, metavar="K", help="Also give the K likeliest labels.")] = 0,
    jobs: Jobs = -1,
    reading: Reading,
) -> None:
    """Add a label and its probability to each row of a file."""
    output = None if str(output) == "-" else output
    check_output(output, model, data)
    from textjury import storage
    from textjury.data.pipeline import one_ahead
    from textjury.data.predictions import Predictor
    from textjury.data.reader import Reader
    from textjury.data.writer import write_table

    jury = storage.load(model)
    remembered = jury.columns.text if jury.columns else ()
    source = reading.source(data, *remembered)
    typing = source.is_stdin and sys.stdin.isatty()
    if typing:
        say("Type one text a line, then Ctrl-D.")
    reader = Reader(source)
    batches = iter(reader)
    first = next(batches)
    predictor = Predictor.for_rows_like(first, source, jury, reading.text or (), precision, top_k, jobs)
    if output is None and output_format is None:
        output_format = "jsonl" if reader.format.startswith("json") else "tsv" if reader.format == "tsv" else "csv"

    with progress_bars() if output or not sys.stdout.isatty() else nullcontext() as progress:
        write_table(
            one_ahead(predictor.stream(chain([first], batches), progress)),
            output,
            output_format,
            joiner=(jury.columns and jury.columns.label_separator) or ",",
        )
