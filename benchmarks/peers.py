"""The tools that people would pick instead: scikit-learn's TF-IDF pipelines, and fastText."""

import os
import pickle
import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


class Tfidf:
    def __init__(self, **vectorizer):
        self.vectorizer = TfidfVectorizer(sublinear_tf=True, **vectorizer)

    def fit(self, texts, y):
        svm = LinearSVC() if y.ndim == 1 else OneVsRestClassifier(LinearSVC(class_weight="balanced"))
        self.pipeline = make_pipeline(self.vectorizer, svm).fit(texts, y)

    def predict(self, texts):
        return self.pipeline.predict(texts)

    def save(self, path):
        Path(path).write_bytes(pickle.dumps(self.pipeline))


class FastText:
    """The settings at which fastText's tutorial arrives. `prepare` is not timed, so this is its best case."""

    def __init__(self, epochs):
        import fasttext

        self.train = partial(fasttext.train_supervised, epoch=epochs, wordNgrams=2, bucket=200_000, dim=50, verbose=0)

    @staticmethod
    def prepare(texts):
        return [" ".join(re.sub(r"[^\w\s]", r" \g<0> ", text.lower()).split()) for text in texts]

    def fit(self, texts, y):
        self.width = y.shape[1] if y.ndim == 2 else None
        options = {"loss": "ova", "lr": 0.5} if self.width else {"lr": 1.0}
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for text, target in zip(texts, y, strict=True):
                labels = np.flatnonzero(target) if self.width else [target]
                file.write(" ".join([*(f"__label__{label}" for label in labels), text]) + "\n")
            file.flush()
            self.model = self.train(file.name, thread=os.cpu_count(), **options)

    def predict(self, texts):
        if not self.width:
            return np.array([int(names[0][9:]) for names in self.model.predict(texts)[0]])
        chosen = np.zeros((len(texts), self.width), np.int8)
        for row, names in enumerate(self.model.predict(texts, k=-1, threshold=0.3)[0]):
            chosen[row, [int(name[9:]) for name in names]] = 1
        return chosen

    def save(self, path):
        self.model.save_model(str(path))


PEERS = {
    "fasttext": partial(FastText, 25),
    "fasttext-100": partial(FastText, 100),
    "tfidf-word1": Tfidf,
    "tfidf-word12": partial(Tfidf, ngram_range=(1, 2)),
    "tfidf-char25": partial(Tfidf, analyzer="char_wb", ngram_range=(2, 5)),
    "tfidf-char12": partial(Tfidf, analyzer="char", ngram_range=(1, 2)),
}
