"""Filling in the page. It loads nothing from outside, and its policy lets no script run but its own."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from importlib.resources import files

import numpy as np

from textjury.evaluation.metrics import Evaluation
from textjury.evaluation.report.classes import class_rows
from textjury.evaluation.report.curves import Level, coverage_curve, recall_curve
from textjury.evaluation.report.intervals import calibration_estimate, f1_estimates
from textjury.evaluation.report.matrix import Matrix
from textjury.evaluation.report.members import Parts
from textjury.evaluation.report.mistakes import worst_mistakes
from textjury.model.display import percent
from textjury.model.model import Model
from textjury.training.scores import wilson

_USUAL_PRECISION, _OTHER_PRECISIONS = 0.95, (0.9, 0.99)


def render(
    model: Model,
    texts: Sequence[str],
    evaluation: Evaluation,
    *,
    title: str,
    row_numbers: Sequence[object] | np.ndarray | None = None,
    precision: float | None = None,
) -> str:
    """`row_numbers` are what the page calls the rows. `precision` is the target that the opening sentence is about."""
    import jinja2

    bins, rows, scores = evaluation.reliability, len(texts), evaluation.scores
    asked = precision or _USUAL_PRECISION
    levels = {
        level: Level.of(model, evaluation, level) for level in sorted({*_OTHER_PRECISIONS, _USUAL_PRECISION, asked})
    }
    curve, classes = coverage_curve(evaluation), class_rows(texts, evaluation)
    delivered = [level.precision.value for level in levels.values() if level.precision]
    lowest = min([*(point[1] for point in curve), *delivered])
    style, script = ((files(__package__) / "templates" / name).read_text("utf-8") for name in ("page.css", "page.js"))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": partial(percent, missing="–"), "n": "{:,}".format, "recall_curve": recall_curve}
    return templates.get_template("page.html").render(
        title=title,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        model=model,
        figures=evaluation.figures(most_confusions=10),
        wrong=int((~evaluation.right).sum()),
        accuracy=wilson(float(evaluation.right.mean()), rows),
        baseline=scores.support.max() / rows,
        f1=f1_estimates(evaluation),
        calibration=calibration_estimate(bins),
        bins=[
            {"claimed": claimed, "observed": wilson(observed, count), "count": int(count)}
            for claimed, observed, count in zip(bins.claimed, bins.observed, bins.counts, strict=True)
        ],
        curve=curve,
        curve_floor=max(floor for floor in (0, 0.5, 0.75, 0.9) if floor <= lowest),
        level=levels[asked],
        levels=levels.values(),
        classes=classes,
        listed={row.label: row.number for row in classes},
        untested=np.count_nonzero(scores.support == 0),
        matrix=Matrix.of(evaluation),
        parts=Parts.of(model, texts, evaluation) if model.summary.members[1:] else None,
        mistakes=worst_mistakes(model, texts, evaluation),
        row_numbers=range(rows) if row_numbers is None else row_numbers,
    )
