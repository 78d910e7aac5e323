import shutil

import numpy as np
import pytest
import scipy.sparse

from textjury.model.labels import LabelSet
from textjury.model.predictions import Predictions, Rule


def _texts(subjects, clarity):
    """Made-up words, of which the share `clarity` belongs to one of the text's subjects."""
    random = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(random.choice(syllables, 3)) for _ in range(200 + 8 * 200)]

    def word(own):
        telling = random.random() < clarity
        return words[200 + 8 * random.choice(own) + random.integers(8) if telling else random.integers(200)]

    return [" ".join(word(own) for _ in range(random.integers(8, 16) * len(own))) for own in subjects]


@pytest.fixture(scope="session")
def topics():
    """`topics(rows, classes)` gives texts and their labels."""

    def topics(rows, classes, clarity=0.4):
        numbers = np.random.default_rng(1).permutation(rows) % classes
        return _texts(numbers[:, None], clarity), [f"topic {number}" for number in numbers]

    return topics


@pytest.fixture(scope="session")
def tagged_topics():
    """600 texts, with one or two of four labels each."""
    random = np.random.default_rng(1)
    subjects = [sorted(random.choice(4, random.integers(1, 3), replace=False)) for _ in range(600)]
    return _texts(subjects, 0.4), [[f"tag {number}" for number in own] for own in subjects]


@pytest.fixture(scope="module")  # while Playwright is open, its thread can run no other event loop
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def predicted():
    """`predicted(logits)` gives predictions over numbered classes; with `thresholds`, of several labels a text."""

    def predicted(logits, thresholds=None, at_least_one=False, classes=None, numbers=None):
        logits = np.asarray(logits, np.float32)
        classes = classes or tuple(range(max(logits.shape[1], 2)))
        labels = LabelSet(classes, "single" if thresholds is None else "lists", "object")
        thresholds = None if thresholds is None else np.full(len(classes), thresholds, float)
        return Predictions(logits, Rule(labels, thresholds, at_least_one), numbers, np.zeros(len(logits), bool))

    return predicted


@pytest.fixture(scope="session")
def table():
    """`table(truth, classes)` gives the sparse labels of class numbers, or of rows of 0 and 1."""

    def table(truth, classes=None):
        return scipy.sparse.csr_array(truth if np.ndim(truth) == 2 else np.eye(classes)[truth], dtype=np.int8)

    return table
