"""The public names, which `textjury` exports."""

from textjury.analysis.audit import Suspect, audit
from textjury.analysis.compare import Trial, compare
from textjury.analysis.report.page import report
from textjury.classifier import TextClassifier, load
from textjury.jury.committee import committee
from textjury.jury.explanation import Explanation, Span
from textjury.jury.spec import Jury
from textjury.models.catalog import METHODS
from textjury.models.region_cnn.layout import Branch
from textjury.runtime.errors import InputError, MissingExtraError, ModelFileError, TextJuryError
from textjury.text.preprocessing import Preprocessing
from textjury.text.word_vectors import VectorTraining, WordVectors

__all__ = [
    "Branch",
    "Explanation",
    "InputError",
    "Jury",
    "MissingExtraError",
    "ModelFileError",
    "Preprocessing",
    "Span",
    "Suspect",
    "TextClassifier",
    "TextJuryError",
    "Trial",
    "VectorTraining",
    "WordVectors",
    "audit",
    "committee",
    "compare",
    "load",
    "report",
]

_methods = {method.__name__: method for method in METHODS.values()}
globals().update(_methods)
__all__ += list(_methods)
