"""`textjury predict`"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.console import progress_bars, say
from textjury.cli.options import DataFiles, Device, Jobs, ModelFile, OutputFile, OutputKind, Precision, Ray, Reading
from textjury.cli.outputs import check_output
from textjury.cli.thresholds import Thresholds
from textjury.runtime.errors import InputError

_MOST_SCORES = 1_000


def predict(
    model: ModelFile,
    data: DataFiles = [Path("-")],  # noqa: B006
    *,
    output: OutputFile = None,
    output_format: OutputKind = None,
    precision: Precision = None,
    top_k: Annotated[int, Option("--top-k", "-k", min=0, metavar="K", help="Also give the K likeliest labels.")] = 0,
    scores: Annotated[bool, Option("--scores", help="Also give each class's probability, in a column.")] = False,
    thresholds: Thresholds,
    jobs: Jobs = -1,
    device: Device = "auto",
    ray: Ray = None,
    reading: Reading,
) -> None:
    """Add a label and its probability to each row of a file."""
    output = None if str(output) == "-" else output
    if ray is None:
        check_output(output, model, *data)
    elif device.startswith("cuda"):
        raise InputError("With --ray, prediction runs on the cluster's CPUs. Drop --device.")
    from textjury.data.predictions import Predictor
    from textjury.data.reader import Reader
    from textjury.model import storage

    jury = storage.load(model, device=device)
    rule = jury.rule(precision, *thresholds.of(jury.labels))
    if scores and len(jury.classes) > _MOST_SCORES:
        raise InputError(f"--scores adds a column for each class, up to {_MOST_SCORES:,}. For this model, use --top-k.")
    remembered = jury.columns.text if jury.columns else ()
    source, *others = reading.sources(data, *remembered)
    if ray is not None:
        source = replace(source, path=data[0])
    predictor_for = partial(
        Predictor.for_rows_like, model=jury, text=reading.text or (), rule=rule, top_k=top_k, scores=scores, n_jobs=jobs
    )
    if ray is not None:
        from textjury.cluster.prediction import predict_shards

        with progress_bars() as report:
            predict_shards(ray, source, output, output_format, predictor_for, report)
        return
    typing = source.is_stdin and sys.stdin.isatty()
    if typing:
        say("Type one text a line, then Ctrl-D.")
    reader = Reader(source)
    batches = chain(reader, *map(Reader, others))
    first = next(batches)
    predictor = predictor_for(first, source)
    if output is None and output_format is None:
        output_format = "jsonl" if reader.format.startswith("json") else "tsv" if reader.format == "tsv" else "csv"

    with progress_bars() if output or not sys.stdout.isatty() else nullcontext() as progress:
        predictor.write(chain([first], batches), output, output_format, progress)
