import numpy as np
import pytest

from textjury.runtime.errors import InputError, ModelFileError
from textjury.text.encoding import encode, learn_corpus
from textjury.text.preprocessing import Preprocessing


def fitted(steps, texts, classes=2):
    corpus = learn_corpus(texts, steps.lowercase)
    preprocessor = steps.restore(steps.fit(corpus, classes), corpus.vocabulary)
    return lambda new: preprocessor.apply(encode(new, corpus.vocabulary))


@pytest.mark.parametrize(
    ("steps", "text", "expected"),
    [
        (Preprocessing(rare_characters=1), "abz ba", "ab ba"),
        (Preprocessing(drop_punctuation=True), "rock'n'roll, $5!", "rock n roll 5"),
        (Preprocessing(drop_runs=True), "good sooooon", "good s n"),
        (Preprocessing(stop_words="en"), "The cats do not swim", "cats swim"),
        (Preprocessing(stop_words="fr", lowercase=False), "Été à Paris", "Paris"),
        (Preprocessing(lemmatize="en"), "mice were swimming", "mouse be swim"),
        (Preprocessing(min_word_length=3), "né an ant", "ant"),
        (Preprocessing(max_tokens=2), "one two three", "one two"),
    ],
)
def test_each_step(steps, text, expected):
    assert list(fitted(steps, [text])([text])[0].texts) == [expected]


def test_unseen_words_are_cleaned_like_known_ones():
    clean = fitted(Preprocessing(lemmatize="en", stop_words="en"), ["mouse mouse cat"])
    corpus, kept = clean(["the mice and geese", "", "goose"])
    assert corpus.texts[:] == ["mouse goose", "", "goose"]
    assert corpus.tokens.tolist() == [0, 2, 2]
    assert kept.tolist() == [1, 3, 4]


def test_rare_words_go_by_texts_and_classes_and_cropping_comes_last():
    texts = ["rare rare rare common also"] + ["common also"] * 2 + ["common"] * 9
    steps = Preprocessing(rare_words=2, max_tokens=2)
    assert list(fitted(steps, texts, classes=2)(["new rare also common also"])[0].texts) == ["also common"]
    assert list(fitted(steps, texts, classes=6)(["new rare also common also"])[0].texts) == ["rare also"]


def test_batch_mates_change_nothing():
    clean = fitted(Preprocessing.paper(), ["Rockets were launched, and the engines burned!"] * 30)
    texts = ["launching a rocket", "", "the the", "burning engine's roar"]
    assert list(clean(texts)[0].texts) == [clean([text])[0].texts[0] for text in texts]
    assert clean(texts)[0].texts[0] == "launch rocket"


def test_no_steps_leave_the_corpus_alone():
    corpus = learn_corpus(["As it WAS!"], lowercase=False)
    steps = Preprocessing(lowercase=False)
    assert steps.restore(steps.fit(corpus, 2), corpus.vocabulary).apply(corpus)[0] is corpus


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (Preprocessing(min_word_length=9), "leaves no words"),
        (Preprocessing(stop_words="xx"), "the languages are"),
        (Preprocessing(lemmatize="xx"), "Unsupported language"),
    ],
)
def test_unusable_steps_are_named(steps, message):
    with pytest.raises(InputError, match=message):
        fitted(steps, ["some words"])


@pytest.mark.parametrize(("name", "values"), [("pieces", [0, 7]), ("sizes", [3, -1]), ("sizes", [1]), ("pieces", [0])])
def test_altered_arrays_are_refused(name, values):
    corpus, steps = learn_corpus(["some words"]), Preprocessing(drop_runs=True)
    with pytest.raises(ModelFileError):
        steps.restore(steps.fit(corpus, 2) | {name: np.array(values, np.int32)}, corpus.vocabulary)
