"""Filling in the page. It loads nothing from outside, and its policy lets no script run but its own."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from textjury.classifier import TextClassifier
from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.report.intervals import calibration_estimate, f1_estimates
from textjury.evaluation.report.matrix import Matrix
from textjury.evaluation.report.members import Parts
from textjury.evaluation.report.mistakes import worst_mistakes
from textjury.model.inputs import as_texts
from textjury.model.model import Model
from textjury.training.scores import wilson

_USUAL_PRECISIONS = (0.9, 0.95, 0.99)
_CURVE_POINTS = 200


def render(
    model: Model,
    texts: Sequence[str],
    evaluation: Evaluation,
    *,
    title: str,
    row_numbers: Sequence[object] | np.ndarray | None = None,
    precision: float | None = None,
) -> str:
    """`row_numbers` are what the page calls the rows. `precision` joins the usual levels of abstention."""
    import jinja2

    bins, rows = evaluation.reliability, len(texts)
    levels = [
        {"asked": asked} | evaluation.abstention(model.rule(asked))
        for asked in sorted({*_USUAL_PRECISIONS, precision or _USUAL_PRECISIONS[0]})
    ]
    curve = _precision_curve(evaluation)
    lowest = min([*(point[1] for point in curve), *(level["precision"] or 1 for level in levels)])
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"percent": lambda share: "–" if share is None else f"{share:.1%}", "n": "{:,}".format}
    return templates.get_template("page.html").render(
        title=title,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        model=model,
        figures=evaluation.figures(most_confusions=10),
        wrong=int((~evaluation.right).sum()),
        accuracy=wilson(float(evaluation.right.mean()), rows),
        f1=f1_estimates(evaluation),
        calibration=calibration_estimate(bins),
        bins=[
            {"claimed": claimed, "observed": wilson(observed, count), "count": int(count)}
            for claimed, observed, count in zip(bins.claimed, bins.observed, bins.counts, strict=True)
        ],
        curve=curve,
        curve_floor=max(floor for floor in (0, 0.5, 0.75, 0.9) if floor <= lowest),
        levels=levels,
        matrix=Matrix.of(evaluation),
        parts=Parts.of(model, texts, evaluation),
        mistakes=worst_mistakes(model, texts, evaluation),
        row_numbers=range(rows) if row_numbers is None else row_numbers,
    )


def _precision_curve(evaluation: Evaluation) -> list[tuple[float, float]]:
    """(coverage, precision) as less and less confident answers are let through."""
    predictions, rows = evaluation.predictions, len(evaluation.right)
    order = np.lexsort((-predictions.confidence, predictions.unfamiliar))
    answered = np.unique(np.ceil(np.linspace(0.01, 1, _CURVE_POINTS) * rows).astype(np.int64))
    right = np.cumsum(evaluation.sound[order])[answered - 1]
    return list(zip((answered / rows).tolist(), (right / answered).tolist(), strict=True))


def report(classifier: TextClassifier, texts: Any, labels: Any, *, title: str = "Evaluation") -> str:
    """The HTML page of `evaluate --report`, for labelled texts that the classifier was not trained on."""
    model, texts = classifier._fitted, as_texts(texts)
    return render(model, texts, Evaluation.of(model, texts, labels, classifier.n_jobs), title=title)
