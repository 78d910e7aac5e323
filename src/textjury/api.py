"""The public names, which `textjury` exports."""

from textjury.analysis.audit import Suspect, audit
from textjury.analysis.compare import Trial, compare
from textjury.analysis.report.page import report
from textjury.classifier import TextClassifier, load
from textjury.jury.committee import committee
from textjury.jury.explanation import Explanation, Span
from textjury.jury.spec import Jury
from textjury.models.baselines.methods import KNN, BernoulliNB, MultinomialNB
from textjury.models.encoder import Encoder
from textjury.models.linear.svm import SVM
from textjury.models.neural.methods import DPCNN, LSTM, MLP, DeepCNN, KimCNN, LSTMLast
from textjury.models.region_cnn.methods import BowCNN, Branch, ParallelCNN, SeqCNN
from textjury.runtime.errors import InputError, MissingExtraError, ModelFileError, TextJuryError
from textjury.text.preprocessing import Preprocessing
from textjury.text.word_vectors import VectorTraining, WordVectors

__all__ = [
    "DPCNN",
    "KNN",
    "LSTM",
    "MLP",
    "SVM",
    "BernoulliNB",
    "BowCNN",
    "Branch",
    "DeepCNN",
    "Encoder",
    "Explanation",
    "InputError",
    "Jury",
    "KimCNN",
    "LSTMLast",
    "MissingExtraError",
    "ModelFileError",
    "MultinomialNB",
    "ParallelCNN",
    "Preprocessing",
    "SeqCNN",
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
