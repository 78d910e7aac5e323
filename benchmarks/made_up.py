"""Made-up labelled texts, of kinds on which nothing was tuned."""

import numpy as np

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
