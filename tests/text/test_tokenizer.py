import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES
from textjury.text.tokenizer import split, token_spans

seeded = settings(derandomize=True, max_examples=300, deadline=None)
awkward = st.text(
    st.sampled_from("aAß'!! \0\u0301\u0323\u0302\u200d\ufe0fệが한😂ﷺ½İ\ud800") | st.characters(), max_size=40
)


def words(text, lowercase=True):
    spellings, _ = split([text], lowercase)
    return [unicodedata.normalize("NFC", spellings[n]) for n in range(len(spellings))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't  STOP, it’s 9.5!", "don't stop , it's 9 . 5 !"),
        ("'quoted' wow!!!!! ...", "' quoted ' wow !! .."),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我爱ABC北京", "我 爱 abc 北 京"),
        ("ｶﾞスです", "ガ ス で す"),
        ("สวัสดี", "ส วั ส ดี"),
        ("한국어 문장", "한국어 문장"),
        ("ok😂😂❤️", "ok 😂 😂 ❤"),
        ("Straße ΟΔΟΣ ﬁne", "strasse οδοσ fine"),
        ("\ufeffco\u00adop\0a\u00a0b\u200bc\r\n", "coop a b c"),
        ("a\ud800b", "a ? b"),
    ],
)
def test_words_of_many_scripts(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    "spellings",
    [
        ["İSTANBUL IŞIK", "istanbul ışık", "I\u0307stanbul Işık"],
        ["\"it's 'so'\"", "“it’s ‘so’”", "„itʼs ‚so‘“", "«it‘s ‹so›»"],
        ["كتاب احمد", "كتـــاب أحمد", "كِتَابُ أَحْمَد"],
        ["שלום", "שָׁלוֹם"],
    ],
)
def test_what_people_type_alike_reads_alike(spellings):
    assert all(words(spelling) == words(spellings[0]) for spelling in spellings)


def test_other_dots_above_are_kept():
    assert words("Żona ėjo") == ["żona", "ėjo"]
    assert words("İI", lowercase=False) == ["İI"]


def test_case_can_be_kept():
    assert words("École US", lowercase=False) == ["École", "US"]


@seeded
@given(awkward)
def test_composed_and_decomposed_text_give_the_same_words(text):
    text = text.replace("\u0345", "")  # the one mark that case folding turns into a letter
    assert words(unicodedata.normalize("NFC", text)) == words(unicodedata.normalize("NFD", text))


def test_marks_typed_in_either_order_give_one_word():
    spellings, _ = split(["vi\u1ec7t vie\u0302\u0323t vie\u0323\u0302t vi\u00ea\u0323t"], True)
    assert len(set(spellings.hashes())) == 1


@seeded
@given(st.lists(awkward, max_size=5))
def test_batch_mates_change_nothing(texts):
    together, offsets = split(texts, True)
    for text, start, stop in zip(texts, offsets, offsets[1:], strict=False):
        alone = split([text], True)[0]
        assert [together[n] for n in range(start, stop)] == [alone[n] for n in range(len(alone))]
        assert np.array_equal(together.hashes()[start:stop], alone.hashes())


@seeded
@given(awkward)
def test_spans_lie_in_order_within_the_text(text):
    spans = token_spans(text, True)
    assert len(spans) == len(words(text))
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert (np.diff(spans[:, 0]) >= 0).all()


def test_spans_point_at_the_original_characters():
    text = "😂 CAFE\u0301, Straße"
    assert [text[start:end] for start, end in token_spans(text, True)] == ["😂", "CAFE\u0301", ",", "Straße"]


def test_a_long_text_is_not_cropped():
    assert words("a " * 200_000 + "end")[-1] == "end"


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit"):
        split(["é" * (MAX_TEXT_BYTES // 2 + 1)], True)
