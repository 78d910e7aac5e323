"""A model's answers, as columns added to the rows that they are for."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from textjury.data.cells import packed, texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.names import counted, listed, unused
from textjury.data.pipeline import one_ahead
from textjury.data.source import OutputFormat, Source
from textjury.data.writer import write_table
from textjury.model.model import Model
from textjury.model.predictions import Verdicts

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Predictor:
    model: Model
    text: tuple[str, ...]
    precision: float | None = None
    top_k: int = 0
    n_jobs: int = -1

    @classmethod
    def for_rows_like(
        cls,
        batch: pl.DataFrame,
        source: Source,
        model: Model,
        text: Sequence[str],
        precision: float | None,
        top_k: int,
        n_jobs: int,
    ) -> "Predictor":
        """Find the text's columns in a source's first batch."""
        finder = ColumnFinder(batch, source)
        found = finder.text(text, model.columns.text if model.columns else ())
        if len(finder.names) > 1:
            log.info("Text: %s.", listed(found))
        return cls(model, found, precision, top_k, n_jobs)

    def answers(self, texts: pl.Series) -> pl.DataFrame:
        """One row for each text. An empty text gets no label: it is more likely a row of totals than a ticket."""
        classes = pl.Series(self.model.classes)
        parts = self.model.map_verdicts(self._essentials, packed(texts), self.n_jobs)
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        labels = classes.gather(found["chosen"])
        if self.model.multilabel:
            labels = _as_lists(labels, found["counts"])
        columns = {"predicted_label": labels, "probability": _rounded(found["confidence"])}
        if self.precision is not None:
            trusted = pl.Series(found["trusted"])
            columns["predicted_label"] = pl.select(pl.when(trusted).then(labels)).to_series()
        for rank in range(min(self.top_k, len(classes))):
            columns[f"top{rank + 1}_label"] = classes.gather(found["top"][:, rank])
            columns[f"top{rank + 1}_probability"] = _rounded(found["top_probabilities"][:, rank])
        answers = pl.DataFrame(columns).select(pl.when(texts.str.contains(r"\S")).then(pl.all()).name.keep())
        if self.precision is not None:
            answers.insert_column(2, answers["predicted_label"].is_null().rename("abstained"))
        return answers

    def _essentials(self, verdicts: Verdicts) -> dict[str, np.ndarray]:
        """Only what will be written, so that no table of all texts by all classes is ever held."""
        kept = {"chosen": verdicts.chosen, "confidence": verdicts.confidence}
        if self.model.multilabel:
            kept |= {"chosen": verdicts.chosen.nonzero()[1].copy(), "counts": verdicts.chosen.sum(axis=1)}
        if self.precision is not None:
            kept["trusted"] = self.model.trusted(verdicts, self.precision)
        if self.top_k:
            kept["top"], kept["top_probabilities"] = map(np.copy, verdicts.top(self.top_k))
        return kept

    def stream(
        self, batches: Iterable[pl.DataFrame], progress: Callable[[str, None, str], None] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Each batch with its answers. At the end, logs how many rows had no text and how many were answered."""
        rows = empty = abstained = 0
        for batch in batches:
            texts = texts_of(batch, self.text)
            answers = self.answers(texts)
            rows += len(texts)
            empty += answers["probability"].null_count()
            abstained += int(answers["abstained"].sum()) if self.precision else 0
            if progress:
                progress("predicting", None, counted(rows, "row"))
            yield batch.hstack([column.rename(unused(column.name, batch.columns)) for column in answers])
        if empty:
            log.warning("Gave no label to %s without text.", counted(empty, "row"))
        if self.precision and rows:
            answered = rows - abstained
            log.info(
                "Answered %s of %s (coverage %.1f%%).", f"{answered:,}", counted(rows, "row"), 100 * answered / rows
            )

    def write(
        self,
        batches: Iterable[pl.DataFrame],
        path: Path | None,
        format: OutputFormat | None = None,
        progress: Callable[[str, None, str], None] | None = None,
    ) -> None:
        joiner = (self.model.columns and self.model.columns.label_separator) or ","
        write_table(one_ahead(self.stream(batches, progress)), path, format, joiner)


def _rounded(probabilities: np.ndarray) -> pl.Series:
    return pl.Series(probabilities.astype(np.float64).round(6))


def _as_lists(labels: pl.Series, counts: np.ndarray) -> pl.Series:
    """Consecutive runs of labels, of these lengths."""
    rows = pl.DataFrame({"row": np.arange(len(counts))})
    lists = (
        pl.DataFrame({"row": np.repeat(np.arange(len(counts)), counts), "label": labels}).group_by("row").agg("label")
    )
    return rows.join(lists, on="row", how="left", maintain_order="left")["label"].fill_null([])
