import numpy as np
import pytest
import scipy.sparse

from textjury.methods.discriminant import fit_discriminant, names_tell, spoken
from textjury.methods.targets import Targets


@pytest.mark.parametrize(("classes", "softmax"), [(2, False), (5, True), (5, False)])
def test_it_finds_the_classes(classes, softmax):
    random, labels = np.random.default_rng(0), np.arange(300) % classes
    vectors = (random.normal(size=(classes, 40))[labels] + random.normal(size=(300, 40)) + 3) / 9
    truth = np.eye(classes)[labels][:, 1 if classes == 2 else 0 :]
    targets = Targets(scipy.sparse.csr_array(truth), softmax, np.ones(300, np.float32))
    weights, bias = fit_discriminant(vectors[:30], targets, np.arange(30))
    scores = vectors[30:] @ weights + bias
    assert np.mean((scores[:, 0] > 0 if classes == 2 else scores.argmax(axis=1)) == labels[30:]) > 0.95


def test_names_count_only_if_texts_are_like_them():
    truth, noise = np.eye(5)[np.arange(50) % 5], np.random.default_rng(0).random((50, 5))
    assert names_tell(truth + noise, scipy.sparse.csr_array(truth))
    assert not names_tell(noise, scipy.sparse.csr_array(truth))
    assert spoken("sci.space/lost_or-stolenCard") == "sci space lost or stolen Card"
