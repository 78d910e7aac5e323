"""Every method that can be named, saved and seated on a jury. A new one needs only its place in `AnyMethod`."""

from typing import get_args

from textjury.models.baselines.methods import KNN, BernoulliNB, MultinomialNB
from textjury.models.encoder import Encoder
from textjury.models.linear.svm import SVM
from textjury.models.neural.methods import DPCNN, LSTM, MLP, DeepCNN, KimCNN, LSTMLast
from textjury.models.region_cnn.methods import BowCNN, ParallelCNN, SeqCNN

AnyMethod = (
    SVM
    | SeqCNN
    | BowCNN
    | ParallelCNN
    | LSTM
    | LSTMLast
    | KimCNN
    | DeepCNN
    | DPCNN
    | MLP
    | Encoder
    | MultinomialNB
    | BernoulliNB
    | KNN
)

METHODS: dict[str, type[AnyMethod]] = {method.__struct_config__.tag: method for method in get_args(AnyMethod)}
