"""Arguments and options that commands share.

A parameter annotated with one of the dataclasses below stands for all of that class's options.
"""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from textjury.data.source import InputFormat, OutputFormat, Source
from textjury.data.sources import find_sources
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from textjury.data.labelled import Labelled
    from textjury.data.table import Table
    from textjury.model.metadata import Columns


def _check_jobs(jobs: int) -> int:
    if jobs == 0:
        raise BadParameter("give a number of threads, or -1 for every CPU.")
    return jobs


def _check_precision(precision: float | None) -> float | None:
    if precision is not None and not 0 < precision < 1:
        raise BadParameter("give a fraction between 0 and 1, such as 0.95.")
    return precision


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file, made by train.")]
DataFiles = Annotated[list[Path], Argument(metavar="DATA...", help="Files, a glob, a folder, or - for standard input.")]
OutputFile = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, in the format that the name gives.")
]
OutputKind = Annotated[OutputFormat | None, Option("--output-format", help="The format to write.")]
Verbatim = Annotated[bool, Option("--verbatim", help="In CSV and TSV, put no space before what looks like a formula.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int, Option("--jobs", "-j", metavar="N", callback=_check_jobs, help="Threads; -1 is every CPU.")]
Precision = Annotated[
    float | None,
    Option(metavar="P", callback=_check_precision, help="Answer only where this share of answers should be right."),
]
Device = Annotated[str, Option(metavar="auto|cpu|cuda", help="Where networks run.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Work on a running Ray cluster: HOST:PORT, or auto.")]
MODEL_HELP = "A preset (fast, default, distilled, best), a method, or a specification as JSON or a .json file."
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the model.")]


@dataclass(frozen=True)
class Reading:
    """How to read texts."""

    text: Annotated[list[str] | None, Option(metavar="COL", help="The text's column. Repeat it to join several.")] = (
        None
    )
    format: Annotated[InputFormat | None, Option(help="The data's format, if it is not recognized.")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The data's text encoding.")] = "utf-8"
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the table names its columns.")] = None

    def sources(self, paths: Sequence[Path]) -> list[Source]:
        like = Source(Path(), self.format, self.encoding, self.sheet, self.header, tuple(self.text or ()))
        return find_sources(paths, like)

    def read_texts(self, paths: Sequence[Path], remembered: Sequence[str] = ()) -> tuple[pl.Series, Table]:
        """The text of every row, empty where it has none, and the rows."""
        from textjury.data.labelled import read_texts

        return read_texts(self.sources(paths), self.text or (), remembered)


@dataclass(frozen=True)
class LabelledReading(Reading):
    """How to read texts and their labels."""

    label: Annotated[list[str] | None, Option(metavar="COL", help="The label's column. Repeat it for several.")] = None
    label_separator: Annotated[str | None, Option(metavar="SEP", help="What parts several labels in a cell.")] = None

    def read(
        self,
        paths: Sequence[Path],
        *,
        weight: str | None = None,
        group: str | None = None,
        time: str | None = None,
        remembered: Columns | None = None,
        whole: bool = False,
    ) -> Labelled:
        from textjury.data.labelled import read_labelled

        return read_labelled(
            self.sources(paths),
            text=self.text or (),
            label=self.label or (),
            label_separator=self.label_separator,
            weight=weight,
            group=group,
            time=time,
            remembered=remembered,
            whole=whole,
        )


@dataclass(frozen=True)
class Fitting:
    """How to train, whatever the model."""

    class_weight: Annotated[
        str | None, Option(metavar="balanced|LABEL=W,...", help="Make some classes count for more.")
    ] = None
    weight: Annotated[str | None, Option(metavar="COL", help="A column that says how much each row counts.")] = None
    group: Annotated[str | None, Option(metavar="COL", help="Rows with one value here are held out together.")] = None
    time: Annotated[str | None, Option(metavar="COL", help="A column of times: the latest rows are held out.")] = None
    validation: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled rows to measure on, which are not trained on.")
    ] = None
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same model.")] = 0
    jobs: Jobs = -1
    device: Device = "auto"
    ray: Ray = None

    def cluster(self) -> AbstractContextManager[object]:
        """Within this, members and folds go to the Ray cluster, if one was named."""
        if self.ray is None:
            return nullcontext()
        import joblib

        from textjury import cluster

        cluster.connect(self.ray)
        return joblib.parallel_config(backend=cluster.RayBackend(self.device))

    @property
    def files(self) -> list[Path]:
        return [self.validation] if self.validation else []

    def read(
        self, reading: LabelledReading, paths: Sequence[Path], whole: bool = False
    ) -> tuple[Labelled, dict[str, Any]]:
        """The rows, and the keyword arguments that training on them takes, but for the seed."""
        from textjury.data.labels import parse_class_weight

        rows = reading.read(paths, weight=self.weight, group=self.group, time=self.time, whole=whole)
        own = reading.read(self.files, remembered=rows.columns) if self.validation else None
        return rows, {
            "class_weight": self.class_weight and parse_class_weight(self.class_weight, rows.labels),
            "sample_weight": rows.weights,
            "groups": rows.groups,
            "times": rows.times,
            "validation": own and (own.texts, own.labels),
            "n_jobs": self.jobs,
            "device": self.device,
        }


def chosen_model(text: str, settings: list[str] | None = None) -> Any:
    """The specification that `--model` and `--set` describe."""
    from textjury.spec.overrides import parse_model

    if text.lower().endswith(".json"):
        try:
            text = Path(text).read_text("utf-8-sig")
        except UnicodeError:
            raise InputError(f"{text} is not UTF-8 text.") from None
    return parse_model(text, settings or ())


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command`, with each dataclass parameter spread into its fields for Typer to see."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {given.name: given.annotation for given in parameters if is_dataclass(given.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**options: Any) -> None:
        built = {name: group(**{field: options.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**options, **built)

    spread = [part for given in parameters for part in fields.get(given.name, {given.name: given}).values()]
    run.__signature__ = inspect.Signature([part.replace(kind=part.KEYWORD_ONLY) for part in spread])  # type: ignore[attr-defined]
    run.__annotations__ = {part.name: part.annotation for part in spread}
    return run
