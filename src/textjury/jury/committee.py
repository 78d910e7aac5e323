"""The committee of CNNs of Krivosheev and Spitsyn (2019)."""

from textjury.jury.spec import Jury
from textjury.models.neural.methods import DeepCNN
from textjury.text.preprocessing import Preprocessing

# The paper's own seven are not known. These differ as they did: in filters, window size and depth.
_SHAPES: list[tuple[int, int, tuple[int, ...]]] = [
    (256, 1, ()),
    (128, 2, ()),
    (128, 3, ()),
    (192, 1, (3,)),
    (128, 3, (2,)),
    (96, 5, (3,)),
    (96, 3, (2, 2)),
]


def committee(bagging: bool = True, language: str = "en") -> Jury:
    """Seven CNNs trained by NAdam, on cleaned texts. Their outputs are multiplied."""
    members = tuple(
        DeepCNN(filters=filters, width=width, pools=pools, hidden=None, optimizer="nadam")
        for filters, width, pools in _SHAPES
    )
    return Jury(members, vote="equal", bagging=bagging, preprocessing=Preprocessing.paper(language))
