"""Every method that can be named, saved and put on a jury. A new one needs only its import here."""

import operator
from functools import reduce
from typing import TYPE_CHECKING

from textjury.methods.base import Method
from textjury.methods.baselines.bayes import BernoulliNB, MultinomialNB
from textjury.methods.baselines.knn import KNN
from textjury.methods.encoder import Encoder, SentenceEncoder
from textjury.methods.label_tree.method import LabelTree
from textjury.methods.linear.svm import SVM
from textjury.methods.networks.methods import DPCNN, LSTM, MLP, DeepCNN, KimCNN, LSTMLast
from textjury.methods.region_cnn.methods import BowCNN, ParallelCNN, SeqCNN

_imported = [value for value in list(globals().values()) if isinstance(value, type) and issubclass(value, Method)]
_imported.remove(Method)
METHODS: dict[str, type[Method]] = {str(method.__struct_config__.tag): method for method in _imported}

if TYPE_CHECKING:
    AnyMethod = Method
else:
    AnyMethod = reduce(operator.or_, _imported)  # msgspec needs the union, to tell methods apart by their tags
