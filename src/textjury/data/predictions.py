"""A model's answers, as columns added to the rows that they are for, or as a choice of rows."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, starmap
from pathlib import Path

import numpy as np
import polars as pl

from textjury.data.cells import packed, texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.names import RAW, counted, listed, unused
from textjury.data.pipeline import ahead
from textjury.data.reader import Reader
from textjury.data.source import Layout, Source, format_by_name
from textjury.data.writer import write_as_they_stood, write_table
from textjury.model.labels import spelled
from textjury.model.model import Model
from textjury.model.predictions import Predictions, Rule
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

Progress = Callable[[str, float | None, str], None]
Found = dict[str, np.ndarray]  # what is kept of some texts' predictions
Predicted = tuple[pl.DataFrame, list[Found]]
Write = Callable[[Iterable[Predicted]], Counter[str]]
_LINE_FORMATS = ("jsonl", "lines", "fasttext")


@dataclass(frozen=True)
class Predictor:
    model: Model
    text: tuple[str, ...] = ()  # the columns, if they are named or have been found
    rule: Rule | None = None
    top_k: int = 0
    scores: bool = False  # a column for each class
    keep: int | None = None  # a class: write only the rows that get it, and add nothing to them
    verbatim: bool = False
    n_jobs: int = -1

    def _predict(self, texts: pl.Series) -> list[Found]:
        read = self._essentials if self.keep is None else self._passed
        watch = self.keep is None or (self.rule is not None and self.rule.confidence_needed is not None)
        return self.model.map_predictions(read, packed(texts), self.n_jobs, self.rule, watch)

    def _columns(self, found: Found) -> pl.DataFrame:
        classes = pl.Series(self.model.classes)
        labels = classes.gather(found["given"])
        if self.model.multilabel:
            labels = _as_lists(labels, found["counts"])
        columns = {"predicted_label": labels, "probability": _rounded(found["confidence"])}
        if "abstained" in found:
            columns["abstained"] = pl.Series(found["abstained"])
            columns["predicted_label"] = pl.select(pl.when(~columns["abstained"]).then(labels)).to_series()
        for rank in range(found["top"].shape[1] if self.top_k else 0):
            columns[f"top{rank + 1}_label"] = classes.gather(pl.Series(found["top"][:, rank]).replace(-1, None))
            columns[f"top{rank + 1}_probability"] = _rounded(found["top_probabilities"][:, rank])
        for number, label in enumerate(self.model.classes if self.scores else ()):
            columns[f"score_{spelled(label)}"] = pl.Series(found["scores"][:, number])
        return pl.DataFrame(columns)

    def _essentials(self, predictions: Predictions) -> Found:
        """Only what will be written, so that no table of all texts by all classes is held unasked."""
        texts, numbers = predictions.given
        kept = {"given": numbers.copy(), "confidence": predictions.confidence, "unfamiliar": predictions.unfamiliar}
        if predictions.multilabel:
            kept["counts"] = np.bincount(texts, minlength=len(predictions.logits))
        if predictions.abstained is not None:
            kept["abstained"] = predictions.abstained
        if self.top_k:
            kept["top"], kept["top_probabilities"] = map(np.copy, predictions.top(self.top_k))
        if self.scores:
            kept["scores"] = predictions.all_probabilities().astype(np.float32)  # not rounded, which would make ties
        return kept

    def for_columns_in(self, sources: Sequence[Source]) -> Predictor:
        """With the text's columns found in the first source that has any."""
        for source in sources:
            reader = Reader(source)
            reader.layout.needed = _keys(self.text or self._remembered)
            if (first := next(iter(reader))).width:
                return self._for_columns_of(first, source)
        return self

    def _for_columns_of(self, batch: pl.DataFrame, source: Source) -> Predictor:
        finder = ColumnFinder(batch, source)
        found = finder.text(self.text, self._remembered)
        if len(finder.names) > 1 and not self.text:
            log.info("Text: %s.", listed(found))
        return replace(self, text=found)

    @property
    def _remembered(self) -> tuple[str, ...]:
        return self.model.columns.text if self.model.columns else ()

    def write(
        self, sources: Sequence[Source], path: Path | None, format: str | None = None, progress: Progress | None = None
    ) -> Counter[str]:
        """Answer every row, in one file or on standard output. Returns the counts that `report` takes."""
        write, batches = self.plan(sources, path, format, progress)
        return write(ahead(batches))

    def plan(
        self, sources: Sequence[Source], path: Path | None, format: str | None = None, progress: Progress | None = None
    ) -> tuple[Write, Iterator[Predicted]]:
        """`write` in two halves, for two threads: what writes, and batches that are predicted as they are taken."""
        format, filtering = format or (format_by_name(path) if path else None), self.keep is not None
        readers = [Reader(replace(source, raw=filtering)) for source in sources]
        # Records that are written as they stood are parsed only for their text.
        repeated = format in ("json", "jsonl") or (format is None and (filtering or path is None))
        parts = self._parts(readers, repeated, first_sets_format=format is None)
        layout, first, texts = next(parts)
        named_alike = path and format and format == format_by_name(path) == format_by_name(sources[0].path)
        if named_alike and (filtering or (sources[0].is_part and format == "json")):
            format = layout.format  # such as JSON Lines in a .json file
        format = format or _usual_format(layout.format, path, filtering)
        raw = RAW in first.columns and format == layout.format and (len(sources) == 1 or format in _LINE_FORMATS)
        counts: Counter[str] = Counter()

        def predict(own: Layout, batch: pl.DataFrame, texts: pl.Series) -> Predicted:
            if raw and own.format != layout.format:
                raise InputError("The files differ in their format. Write a folder, with -o FOLDER/.")
            return batch if raw else batch.drop(RAW, strict=False), self._predict(texts)

        def answer(batch: pl.DataFrame, found: list[Found]) -> pl.DataFrame:
            rows = self._answered(batch, found, counts)
            if progress:
                progress("predicting", None, counted(counts["rows"], "row"))
            return rows

        def write(batches: Iterable[Predicted]) -> Counter[str]:
            if raw:
                write_as_they_stood(starmap(answer, batches), path, layout.header)
            else:
                joiner = (self.model.columns and self.model.columns.label_separator) or ","
                verbatim = self.verbatim or (filtering and format == layout.format)
                write_table(starmap(answer, batches), path, format, joiner, verbatim=verbatim, metadata=layout.metadata)
            return counts

        return write, starmap(predict, chain([(layout, first, texts)], parts))

    def _parts(
        self, readers: list[Reader], repeated: bool, first_sets_format: bool
    ) -> Iterator[tuple[Layout, pl.DataFrame, pl.Series]]:
        """Batches and their texts. The first file that has columns settles those of the text for the others."""
        known = None
        for reader in readers:
            reader.layout.needed = _keys((known or self).text or self._remembered) if repeated else ()
            batches = iter(reader)
            if (first := next(batches)).width:
                if known is None and first_sets_format and reader.layout.format not in ("json", "jsonl"):
                    repeated = False  # later records go into a table, which needs all their values
                known = (known or self)._for_columns_of(first, reader.source)
                reader.layout.needed = _keys(known.text) if repeated else ()
                yield from ((reader.layout, batch, texts_of(batch, known.text)) for batch in chain([first], batches))
        if known is None:
            nothing = pl.DataFrame(schema={"text": pl.String, RAW: pl.String})
            yield readers[0].layout, nothing, nothing["text"]

    def _answered(self, batch: pl.DataFrame, parts: list[Found], counts: Counter[str]) -> pl.DataFrame:
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if self.keep is not None:
            kept = batch.filter(pl.Series(found["passed"]))
            counts.update(rows=batch.height, kept=kept.height)
            return kept
        counts.update(rows=batch.height, unfamiliar=int(found["unfamiliar"].sum()))
        if "abstained" in found:
            counts["answered"] += int((~found["abstained"]).sum())
        return batch.hstack([column.rename(unused(column.name, batch.columns)) for column in self._columns(found)])

    def _passed(self, predictions: Predictions) -> Found:
        texts, numbers = predictions.given
        passed = np.zeros(len(predictions.logits), bool)
        passed[texts[numbers == self.keep]] = True
        return {"passed": passed if predictions.abstained is None else passed & ~predictions.abstained}

    def report(self, counts: Counter[str]) -> None:
        if not (rows := counts["rows"]):
            return
        shares = {name: f"{count:,} of {counted(rows, 'row')}" for name, count in counts.items()}
        if "answered" in counts:
            log.info("Answered %s (coverage %.1f%%).", shares["answered"], 100 * counts["answered"] / rows)
        if "unfamiliar" in counts:
            share = f"{shares['unfamiliar']} ({counts['unfamiliar'] / rows:.1%})"
            log.info("Unfamiliar, that is empty or unlike the training texts: %s.", share)
        if "kept" in counts:
            log.info("Kept %s, and left out %s.", shares["kept"], f"{rows - counts['kept']:,}")


def _keys(text: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.partition(".")[0] for name in text))


def _usual_format(read: str, path: Path | None, filtering: bool) -> str:
    """Where neither an option nor the output's name gives one."""
    if filtering and read in ("json", "tsv", *_LINE_FORMATS):
        return read
    return "csv" if path else {"json": "jsonl", "jsonl": "jsonl", "tsv": "tsv"}.get(read, "csv")


def _rounded(probabilities: np.ndarray) -> pl.Series:
    return pl.Series(probabilities.astype(np.float64).round(6))


def _as_lists(labels: pl.Series, counts: np.ndarray) -> pl.Series:
    """Consecutive runs of labels, of these lengths."""
    rows = pl.DataFrame({"row": np.arange(len(counts))})
    lists = (
        pl.DataFrame({"row": np.repeat(np.arange(len(counts)), counts), "label": labels}).group_by("row").agg("label")
    )
    return rows.join(lists, on="row", how="left", maintain_order="left")["label"].fill_null([])
