"""Models by name."""

import difflib

import numpy as np
from msgspec.structs import replace

from textjury.methods.base import Method
from textjury.methods.catalog import METHODS, AnyMethod
from textjury.methods.encoder import Encoder, SentenceEncoder
from textjury.methods.label_tree.method import LabelTree
from textjury.methods.label_tree.settings import FLAT
from textjury.methods.linear.svm import SVM
from textjury.methods.region_cnn.methods import BowCNN, SeqCNN
from textjury.runtime.errors import InputError
from textjury.spec.committee import committee
from textjury.spec.jury import Jury, ModelSpec

_DEFAULT_MEMBERS = (
    SVM(),
    SVM(analyzer="char", c=0.4, smoothing=1, max_bytes=3_000_000),
    SeqCNN(filters=128, units=2),
    BowCNN(filters=128),
)

PRESETS: dict[str, Jury] = {
    "cnn-committee": committee(),
    "fast": Jury(
        (SVM(max_bytes=3_200_000), SVM(analyzer="char", c=0.4, smoothing=1, max_bytes=1_000_000)),
        dismiss_below=0.03,
    ),
    "default": Jury(_DEFAULT_MEMBERS, dismiss_below=0.03),
    "distilled": Jury(_DEFAULT_MEMBERS, dismiss_below=0.03, teachers=(Encoder(), SentenceEncoder())),
    "best": Jury((*_DEFAULT_MEMBERS, Encoder(), SentenceEncoder(max_rows=5_000)), dismiss_below=0.03),
}

# With more classes than this, a preset is a label tree. `best` holds out longer, for the sake of its encoders.
_TREE_ABOVE = {"fast": 250, "default": 250, "distilled": 250, "best": FLAT}
_MANY_ROWS = 10
_FAST_TREE = LabelTree(branches=64, beam=4, features=64, least_weight=0.15)


def resolve(model: ModelSpec) -> AnyMethod | Jury:
    """The specification that a name stands for."""
    if isinstance(model, Jury | Method):
        return model
    if not isinstance(model, str):
        raise InputError(f"model must be a name, or a specification such as SVM() or Jury([...]), not {model!r:.60}")
    if model in PRESETS:
        return PRESETS[model]
    if model in METHODS:
        return METHODS[model]()
    names = [*PRESETS, *METHODS]
    guess = "".join(f" Did you mean '{name}'?" for name in difflib.get_close_matches(model.lower(), names, 1))
    raise InputError(f"There is no model named {model!r}.{guess} The names are: {', '.join(names)}.")


def as_jury(model: ModelSpec) -> Jury:
    spec = resolve(model)
    return spec if isinstance(spec, Jury) else Jury((spec,))


def juries_for(model: ModelSpec, class_sizes: np.ndarray, multilabel: bool) -> list[Jury]:
    """Those worth trying. A label tree wins on a long tail, but may lose on some hundred classes of many rows each."""
    classes = len(class_sizes)
    if not isinstance(model, str) or classes <= _TREE_ABOVE.get(model, classes):
        return [as_jury(model)]
    tree = replace(PRESETS[model], members=(_FAST_TREE if model == "fast" and classes > FLAT else LabelTree(),))
    in_doubt = model != "fast" and not multilabel and classes <= FLAT and np.median(class_sizes) >= _MANY_ROWS
    return [tree, PRESETS[model]] if in_doubt else [tree]


def for_rows(jury: Jury, rows: int) -> Jury:
    """Without the members that are meant for fewer labelled rows, unless there is no other."""
    members = [for_rows(own, rows) if isinstance(own, Jury) else own for own in map(resolve, jury.members)]
    kept = [own for own in members if not isinstance(own, SentenceEncoder) or rows <= (own.max_rows or rows)]
    return replace(jury, members=tuple(kept or members))


def teachers_of(model: ModelSpec) -> list[Encoder]:
    """The encoders that help to guess labels: a jury's teachers, and those among its members."""
    spec = resolve(model)
    if isinstance(spec, Jury):
        return list(dict.fromkeys([*spec.teachers, *(own for member in spec.members for own in teachers_of(member))]))
    return [spec] if isinstance(spec, Encoder) else []
