"""The public names, which `textjury` exports."""

from textjury.classifier import TextClassifier, load
from textjury.evaluation.audit import Suspect, audit
from textjury.evaluation.compare import Trial, compare
from textjury.evaluation.paired import Comparison
from textjury.evaluation.report.api import report
from textjury.methods.catalog import METHODS
from textjury.methods.region_cnn.layout import Branch
from textjury.model.explanation import Explanation, Span
from textjury.runtime.errors import InputError, MissingExtraError, ModelFileError, TextJuryError
from textjury.spec.committee import committee
from textjury.spec.jury import Jury
from textjury.text.preprocessing import Preprocessing
from textjury.text.word_vectors import VectorTraining, WordVectors
from textjury.training.picking import pick

__all__ = [
    "Branch",
    "Comparison",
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
    "pick",
    "report",
]

_methods = {method.__name__: method for method in METHODS.values()}
globals().update(_methods)
__all__ += list(_methods)
