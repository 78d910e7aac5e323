"""Made-up labelled texts, of kinds on which nothing was tuned."""

import numpy as np
import polars as pl

ALPHABETS = {
    "latin": "abcdefghilmnoprstu",
    "cyrillic": "абвгдеёжзийклмнопрсту",
    "chinese": "".join(map(chr, range(0x4E00, 0x4E00 + 3000))),
}


def made_up(rows, classes, script="latin", words=12):
    """Texts from 50,000 words and emoji of Zipfian frequency. A quarter of a text comes from its label's own twenty."""
    random, letters = np.random.default_rng(0), np.array(list(ALPHABETS[script]))
    shortest, longest, space = (1, 3, "") if script == "chinese" else (3, 9, " ")
    spelled = letters[random.integers(len(letters), size=(50_000, longest))].tolist()
    sizes = random.integers(shortest, longest + 1, 50_000)
    vocabulary = np.array(["".join(word[:size]) for word, size in zip(spelled, sizes, strict=True)], object)
    vocabulary[20:200:20] = list("😂🙂🔥!?,#@❤")
    own, y = random.integers(500, 50_000, (classes, 20)), random.integers(classes, size=rows)
    telling = own[y[:, None], random.integers(20, size=(rows, words))]
    picks = np.where(random.random(telling.shape) < 0.25, telling, random.zipf(1.2, telling.shape) % 50_000)
    return list(map(space.join, vocabulary[picks].tolist())), y


def growing(seed=0, rows=10_000, words=220):
    """Endless batches of review-sized texts, as a column, and of their two labels. New words never stop coming.

    Words are Zipfian among 200,000, but one in a hundred is made on the spot. One in ten leans towards the label.
    """
    letters, fixed, random = np.array(list(ALPHABETS["latin"])), np.random.default_rng(0), np.random.default_rng([seed])
    spelled = letters[fixed.integers(len(letters), size=(200_000, 9))].tolist()
    vocabulary = pl.Series(["".join(word[: 2 + len(str(rank))]) for rank, word in enumerate(spelled)])
    while True:
        y, shape = random.integers(2, size=rows), (rows, words)
        ranks, fates = (len(vocabulary) ** random.random(shape, np.float32)).astype(np.int32) - 1, random.random(shape)
        ranks = np.where(fates < 0.1, ranks // 2 * 2 + y[:, None], ranks)
        picked, new = vocabulary.gather(ranks.ravel()), np.flatnonzero(fates > 0.99)
        picked = picked.scatter(new, picked.gather(new) + pl.Series(random.integers(10**4, size=len(new))).cast(str))
        yield picked.reshape(shape).arr.to_list().list.join(" "), y
