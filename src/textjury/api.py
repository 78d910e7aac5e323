"""The public names, which `textjury` exports."""

from textjury.classifier import TextClassifier, load
from textjury.jury.explanation import Explanation, Span
from textjury.jury.spec import Jury
from textjury.models.linear.svm import SVM
from textjury.models.neural.methods import DPCNN, LSTM, MLP, DeepCNN, KimCNN, LSTMLast
from textjury.models.region_cnn.methods import BowCNN, Branch, ParallelCNN, SeqCNN
from textjury.runtime.errors import InputError, MissingExtraError, ModelFileError, TextJuryError
from textjury.text.preprocessing import Preprocessing

__all__ = [
    "DPCNN",
    "LSTM",
    "MLP",
    "SVM",
    "BowCNN",
    "Branch",
    "DeepCNN",
    "Explanation",
    "InputError",
    "Jury",
    "KimCNN",
    "LSTMLast",
    "MissingExtraError",
    "ModelFileError",
    "ParallelCNN",
    "Preprocessing",
    "SeqCNN",
    "Span",
    "TextClassifier",
    "TextJuryError",
    "load",
]
