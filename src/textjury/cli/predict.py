"""`textjury predict`"""

import os
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from textjury.cli.console import progress_bars, say
from textjury.cli.options import (
    DataFiles,
    Device,
    Jobs,
    ModelFile,
    OutputKind,
    Precision,
    Ray,
    Reading,
    Verbatim,
)
from textjury.cli.outputs import check_output
from textjury.cli.thresholds import Thresholds
from textjury.data.sources import expand
from textjury.runtime.errors import InputError

_MOST_SCORES = 1_000
_OUTPUT_HELP = "Write here, in the format that the name gives. A folder gets a file for each shard."


def predict(
    model: ModelFile,
    data: DataFiles = [Path("-")],  # noqa: B006
    *,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help=_OUTPUT_HELP)] = None,
    output_format: OutputKind = None,
    precision: Precision = None,
    top_k: Annotated[int, Option("--top-k", "-k", min=0, metavar="K", help="Also give the K likeliest labels.")] = 0,
    scores: Annotated[bool, Option("--scores", help="Also give each class's probability, in a column.")] = False,
    thresholds: Thresholds,
    keep: Annotated[str | None, Option(metavar="LABEL", help="Write only the rows that get it, as they stood.")] = None,
    verbatim: Verbatim = False,
    jobs: Jobs = -1,
    device: Device = "auto",
    ray: Ray = None,
    reading: Reading,
) -> None:
    """Add a label and its probability to each row of a file, or keep only the rows that get one label."""
    if ray is not None and device.startswith("cuda"):
        raise InputError("With --ray, prediction runs on the cluster's CPUs. Drop --device.")
    if keep is not None and (top_k or scores):
        raise InputError("--keep writes rows as they stood, and adds no columns. Drop --top-k and --scores.")
    path = None if output in (None, "-") else Path(output)
    if ray is not None and path is None:
        raise InputError("With --ray, name a folder for the answers with -o.")
    sources = reading.sources(data)
    of_shards = len(sources) > 1 or sources[0].path not in expand(data)
    to_folder = path is not None and (
        ray is not None
        or str(output).endswith(("/", os.sep))
        or (of_shards and (path.is_dir() or not (path.suffix or path.exists())))
    )
    if not to_folder:
        check_output(path, model, *data)
    from textjury.data.predictions import Predictor
    from textjury.model import storage

    jury = storage.load(model, device=device)
    rule = thresholds.rule(jury, precision)
    if scores and len(jury.classes) > _MOST_SCORES:
        raise InputError(f"--scores adds a column for each class, up to {_MOST_SCORES:,}. For this model, use --top-k.")
    if jury.columns:
        sources = [replace(source, expected=(*source.expected, *jury.columns.text)) for source in sources]
    kept = None if keep is None else jury.labels.number_of(keep)
    predictor = Predictor(jury, tuple(reading.text or ()), rule, top_k, scores, kept, verbatim, jobs)
    if sources[0].is_stdin and sys.stdin.isatty():
        say("Type one text a line, then Ctrl-D.")
    if path and to_folder:
        from textjury.data.shards import one_by_one, predict_shards

        run: Any = one_by_one
        if ray is not None:
            from textjury.cluster.prediction import on_cluster

            run = partial(on_cluster, ray)
        request = ascii((_digest(model), precision, thresholds, top_k, scores, kept, verbatim, reading))
        with progress_bars() as report:
            counts = predict_shards(predictor, data, sources, path, output_format, request, report, run)
    else:
        with progress_bars() if path or not sys.stdout.isatty() else nullcontext() as progress:
            counts = predictor.write(sources, path, output_format, progress)
    predictor.report(counts)


def _digest(model: Path) -> str:
    import hashlib

    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
