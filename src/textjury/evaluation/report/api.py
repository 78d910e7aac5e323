"""`textjury.report`"""

from html import escape
from typing import Any

from textjury.classifier import TextClassifier
from textjury.evaluation.metrics import Evaluation
from textjury.model.inputs import as_texts


class Report(str):
    """A whole HTML page, which a notebook shows as one."""

    def __repr__(self) -> str:
        return f"<a report: {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and script apart from the notebook's.
        size = "width: 100%; height: 720px; border: 0"
        return f'<iframe title="Report" sandbox="allow-scripts" style="{size}" srcdoc="{escape(self)}"></iframe>'


def report(classifier: TextClassifier, texts: Any, labels: Any, *, title: str = "Evaluation") -> Report:
    """The HTML page of `evaluate --report`, for labelled texts that the classifier was not trained on."""
    from textjury.evaluation.report.page import render  # late, so that a program that only predicts never loads it

    model, texts = classifier._fitted, as_texts(texts)
    return Report(render(model, texts, Evaluation.of(model, texts, labels, classifier.n_jobs), title=title))
