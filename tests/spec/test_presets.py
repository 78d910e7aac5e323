import numpy as np
import pytest

from textjury import SVM, InputError, Jury, Preprocessing, SeqCNN
from textjury.methods.catalog import METHODS
from textjury.spec.overrides import parse_model
from textjury.spec.presets import juries_for, resolve


def test_every_published_method_has_its_name():
    names = "seq-cnn bow-cnn parallel-cnn lstm lstm-last kim-cnn deep-cnn dpcnn mlp svm multinomial-nb bernoulli-nb knn"
    assert set(names.split()) <= set(METHODS)
    assert all(isinstance(resolve(name), Jury) for name in ("fast", "default", "best", "cnn-committee"))


def test_the_command_line_can_set_whatever_a_specification_can():
    assert parse_model("seq-cnn", ["filters=64", "pooling=average", "max-words=9"]) == SeqCNN(
        filters=64, pooling="average", max_words=9
    )
    assert parse_model("fast", ["members.0.ngrams=[1,3]"]).members[0].ngrams == (1, 3)
    assert [member.c for member in parse_model("fast", ["c=2"]).members] == [2, 2]
    assert parse_model("svm", ["preprocessing.max_tokens=5"]) == Jury(
        [SVM()], preprocessing=Preprocessing(max_tokens=5)
    )
    assert parse_model('{"method": "jury", "members": ["knn", {"method": "svm", "c": 3}]}') == Jury(["knn", SVM(c=3)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("defualt",), "Did you mean 'default'"),
        (("svm", ["filters=3"]), "no setting 'filters'. There are: analyzer"),
        (("svm", ["c"]), "KEY=VALUE"),
        (("svm", ["c=-1"]), r"\$.c"),
        (("svm", ["ngrams=[3,1]"]), "shortest"),
        (("{",), "not valid"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        parse_model(*arguments)


def test_specifications_are_frozen_and_checked():
    with pytest.raises(AttributeError):
        SVM().c = 2
    with pytest.raises(InputError, match="region=0"):
        SeqCNN(region=0)
    with pytest.raises(InputError, match="members"):
        Jury([SVM])


@pytest.mark.parametrize(
    ("model", "classes", "rows", "multilabel", "members"),
    [
        ("default", 250, 50, False, [4]),
        ("default", 300, 50, False, [1, 4]),
        ("default", 300, 3, False, [1]),
        ("default", 300, 50, True, [1]),
        ("default", 2000, 50, False, [1]),
        ("fast", 300, 50, False, [1]),
    ],
)
def test_a_label_tree_is_tried_beside_the_jury_only_where_it_may_lose(model, classes, rows, multilabel, members):
    assert [len(jury.members) for jury in juries_for(model, np.full(classes, rows), multilabel)] == members
