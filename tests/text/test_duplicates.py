import numpy as np

from textjury.text.duplicates import duplicate_groups, similar_groups
from textjury.text.encoding import learn_corpus


def passages(count, words, seed=0):
    return [" ".join(f"w{n}" for n in row) for row in np.random.default_rng(seed).integers(5000, size=(count, words))]


def groups_of(texts):
    """Among unrelated texts, which must each stay alone."""
    groups = similar_groups(learn_corpus([*texts, *passages(200, 30, seed=9)]))
    assert groups.dtype == np.int32
    assert (np.diff(groups[len(texts) :]) == 1).all()
    return groups[: len(texts)].tolist()


def test_near_copies_are_joined_whatever_their_length():
    short, long = passages(1, 14)[0], passages(1, 5000, seed=1)[0]
    texts = [short, long, f"RT: {short} link", long.replace("w12 ", ""), "", "Hi!", "hi", ""]
    assert groups_of(texts) == [0, 1, 0, 1, 2, 3, 3, 2]


def test_a_thread_is_joined_through_its_quotes_and_a_lone_reply_is_not():
    said = passages(7, 40)
    replies = ["> " + " > ".join(said[n].split()[-20:]) + "\n" + said[n + 1] for n in range(6)]
    assert groups_of([said[0], *replies[:4]]) == [0] * 5
    assert groups_of([said[0], replies[0]]) == [0, 1]


def test_short_texts_that_are_merely_alike_stay_apart():
    texts = [f"how long does it take for my {thing} to arrive" for thing in ("card", "transfer", "refund", "pin")]
    assert groups_of(texts) == [0, 1, 2, 3]


def test_a_common_footer_neither_chains_the_texts_nor_hides_their_copies():
    footer, bodies = passages(1, 20, seed=1)[0], passages(500, 40)
    groups = np.array(groups_of([f"{opening}{body} {footer}" for opening in ("", "fwd ") for body in bodies]))
    assert np.bincount(groups).max() <= 20
    assert (groups[:500] == groups[500:]).all()


def test_duplicates_stay_together_past_the_limit_on_a_group():
    corpus = learn_corpus(passages(1, 30) * 50 + passages(50, 30, seed=1))
    assert similar_groups(corpus).tolist() == duplicate_groups(corpus).tolist() == [0] * 50 + list(range(1, 51))
