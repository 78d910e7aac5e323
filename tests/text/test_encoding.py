from collections import Counter

import numpy as np
import pytest

from textjury.text.bags import BINARY, LOG, UNDAMPED, Tallies
from textjury.text.duplicates import duplicate_groups
from textjury.text.encoding import encode, learn_corpus
from textjury.text.key_table import KeyTable
from textjury.text.ngrams import char_ngrams, word_ngrams, words_to_spell
from textjury.text.spellings import Spellings
from textjury.text.vocabulary import Vocabulary


def test_words_are_numbered_commonest_first_across_batches():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.3, 3000) % 5000) for _ in range(150)]
    corpus = learn_corpus(texts, n_jobs=2)
    assert corpus.words(corpus.tokens) == " ".join(texts).split()
    assert (np.diff(np.bincount(corpus.tokens)) <= 0).all()
    assert np.array_equal(encode(texts, corpus.vocabulary).tokens, corpus.tokens)


def test_unknown_words_keep_their_spelling():
    vocabulary = Vocabulary.from_arrays(learn_corpus(["a a café"]).vocabulary.arrays(), True)
    corpus = encode(["new a", "", "CAFÉ new other"], vocabulary)
    assert corpus.tokens.tolist() == [2, 0, 1, 2, 3]
    assert corpus.offsets.tolist() == [0, 2, 2, 5]
    assert corpus.words(corpus.tokens[[0, 4]]) == ["new", "other"]


def test_key_table_agrees_with_a_dict():
    keys = np.random.default_rng(0).integers(0, 30_000, 60_000).astype(np.uint32)
    table, expected = KeyTable(keys[:0]), {}
    for part in np.split(keys, 20):
        assert table.add(part).tolist() == [expected.setdefault(key, len(expected)) for key in part.tolist()]
    asked = np.arange(40_000, dtype=np.uint32)
    assert table.find(asked).tolist() == [expected.get(key, -1) for key in range(40_000)]


@pytest.mark.parametrize(("damping", "damp"), [(UNDAMPED, float), (BINARY, np.sign), (LOG, lambda n: 1 + np.log(n))])
def test_bags_agree_with_a_counter(damping, damp):
    numbers = (np.random.default_rng(0).zipf(1.2, 9000) % 3000 - 2).astype(np.int32)
    offsets, tallies = np.array([0, 0, 5, 8000, 9000]), Tallies()
    tallies.bags(numbers % 10, offsets, 10)
    bags = tallies.bags(numbers, offsets, 3000, damping)
    for row in range(4):
        own = slice(bags.offsets[row], bags.offsets[row + 1])
        expected = Counter(n for n in numbers[offsets[row] : offsets[row + 1]].tolist() if n >= 0)
        assert bags.features[own].tolist() == list(expected)
        np.testing.assert_allclose(bags.values[own], list(map(damp, expected.values())), 1e-6)


def test_equal_word_ngrams_and_no_others_share_a_key():
    texts = [" ".join(np.random.default_rng(n).choice(list("abcde"), size)) for n, size in enumerate([0, 1, 2500, 7])]
    keys, offsets = word_ngrams(learn_corpus(texts), 1, 3)
    padded = [["<s>", "<s>", *text.split()] for text in texts]
    grams = [tuple(words[end - n : end]) for words in padded for end in range(3, len(words) + 1) for n in (1, 2, 3)]
    assert len(set(grams)) == len(set(keys)) == len(set(zip(grams, keys, strict=True)))
    assert offsets.tolist() == [0, 0, 3, 7503, 7524]


def test_equal_character_ngrams_and_no_others_share_a_key():
    words = ["banana", "a", "ναός", "我", "ναι"]
    keys, _ = char_ngrams(Spellings.of(words), 2, 4)
    grams = [f" {w} "[end - n : end] for w in words for end in range(len(w) + 3) for n in (4, 3, 2) if n <= end]
    assert len(set(grams)) == len(set(keys)) == len(set(zip(grams, keys, strict=True)))


def test_keys_are_part_of_the_file_format():
    assert char_ngrams(Spellings.of(["é我😂"]), 3, 3)[0].tolist() == [1295335428, 2699689313, 856104829]
    assert word_ngrams(learn_corpus(["Ünï 我 ünï"]), 2, 2)[0].tolist() == [1044763967, 3119894951, 421175608]


def test_duplicates_ignore_case_spacing_and_punctuation():
    corpus = learn_corpus(["Lost my card!", "my lost card", "lost  my CARD", ":)", ":(", ":)"])
    assert duplicate_groups(corpus).tolist() == [0, 1, 0, 2, 3, 2]


def test_a_vocabulary_that_records_no_folding_reads_texts_with_the_first():
    arrays = Vocabulary(Spellings.of(["i", "i\u0307", '"', "“"])).arrays()
    new, old = Vocabulary.from_arrays(arrays, True), Vocabulary.from_arrays({"words": arrays["words"]}, True)
    assert encode(["İ “"], new).tokens.tolist() == [0, 2]
    for vocabulary in (old, old.first(4), Vocabulary.from_arrays(old.arrays(), True)):
        assert encode(["İ “"], vocabulary).tokens.tolist() == [1, 3]


def test_a_huge_word_stays_out_of_the_vocabulary_and_has_a_bounded_number_of_ngrams():
    corpus = learn_corpus(["é" * 500_000, "é" * 500_000 + " ok"])
    assert corpus.words(np.arange(len(corpus.vocabulary))) == ["ok"]
    assert corpus.tokens.tolist() == [1, 1, 0]
    assert 100_000 < len(char_ngrams(corpus.unknown, 2, 5)[0]) < 300_000


def test_words_found_only_far_into_a_text_are_not_spelled_for_training():
    words = words_to_spell(learn_corpus(["filler " * 200_000 + "late shared", "shared last"]))
    assert [words[number] for number in range(len(words))] == ["filler", "shared", "", "last"]
