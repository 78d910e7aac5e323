"""The committee of CNNs of Krivosheev and Spitsyn (2019)."""

from msgspec.structs import replace

from textjury.methods.networks.methods import DeepCNN
from textjury.spec.jury import Jury
from textjury.text.preprocessing import Preprocessing

_BASE = DeepCNN(hidden=None, optimizer="nadam", learning_rate=0.004, word_dropout=0.4, bayes_start=0.1)

# The paper's own seven are not known. These differ as they did, in depth, width and window size, and in pooling.
_MEMBERS = (
    replace(_BASE, filters=192, width=1, pools=(), pooling="average"),
    replace(_BASE, filters=128, width=2, pools=(), pooling="average"),
    replace(_BASE, filters=96, width=3, pools=(), pooling="average"),
    replace(_BASE, filters=64, width=5, pools=(), pooling="average"),
    replace(_BASE, filters=128, width=1, pools=(4,), pooling="average"),
    replace(_BASE, filters=96, width=3, pools=(3,), pooling="max"),
    replace(_BASE, filters=96, width=2, pools=(3, 3), pooling="max"),
)


def committee(bagging: bool = True, language: str = "en") -> Jury:
    """Seven CNNs trained by NAdam, on cleaned texts. Their outputs are multiplied."""
    return Jury(_MEMBERS, vote="equal", bagging=bagging, preprocessing=Preprocessing.paper(language))
