"""A model's answers, as columns added to the rows that they are for."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from textjury.data.cells import packed, texts_of
from textjury.data.columns import ColumnFinder
from textjury.data.names import counted, listed, unused
from textjury.data.pipeline import one_ahead
from textjury.data.source import OutputFormat, Source
from textjury.data.writer import write_table
from textjury.model.labels import spelled
from textjury.model.model import Model
from textjury.model.predictions import Predictions, Rule

log = logging.getLogger("textjury")


@dataclass(frozen=True)
class Predictor:
    model: Model
    text: tuple[str, ...]
    rule: Rule | None = None
    top_k: int = 0
    scores: bool = False  # a column for each class
    n_jobs: int = -1

    @classmethod
    def for_rows_like(
        cls,
        batch: pl.DataFrame,
        source: Source,
        model: Model,
        text: Sequence[str],
        **options: Any,
    ) -> "Predictor":
        """Find the text's columns in a source's first batch."""
        finder = ColumnFinder(batch, source)
        found = finder.text(text, model.columns.text if model.columns else ())
        if len(finder.names) > 1:
            log.info("Text: %s.", listed(found))
        return cls(model, found, **options)

    def answers(self, texts: pl.Series) -> tuple[pl.DataFrame, int]:
        """One row for each text, and how many of the texts were unfamiliar."""
        classes = pl.Series(self.model.classes)
        parts = self.model.map_predictions(self._essentials, packed(texts), self.n_jobs, self.rule)
        found = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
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
        return pl.DataFrame(columns), int(found["unfamiliar"].sum())

    def _essentials(self, predictions: Predictions) -> dict[str, np.ndarray]:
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

    def stream(
        self, batches: Iterable[pl.DataFrame], progress: Callable[[str, None, str], None] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Each batch with its answers. At the end, logs how many rows were answered, and how many were unfamiliar."""
        rows = unfamiliar = abstained = 0
        for batch in batches:
            answers, strange = self.answers(texts_of(batch, self.text))
            rows, unfamiliar = rows + len(answers), unfamiliar + strange
            abstained += int(answers["abstained"].sum()) if "abstained" in answers else 0
            if progress:
                progress("predicting", None, counted(rows, "row"))
            yield batch.hstack([column.rename(unused(column.name, batch.columns)) for column in answers])
        if rows and "abstained" in answers:
            answered = rows - abstained
            log.info(
                "Answered %s of %s (coverage %.1f%%).", f"{answered:,}", counted(rows, "row"), 100 * answered / rows
            )
        if rows:
            share = f"{unfamiliar:,} of {counted(rows, 'row')} ({unfamiliar / rows:.1%})"
            log.info("Unfamiliar, that is empty or unlike the training texts: %s.", share)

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
