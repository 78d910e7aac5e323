"""Record a small model of each kind, with its answers, in the current format. Run it once for each new version.

python tests/released/make.py ENCODER_FOLDER    # a tiny transformer, such as the last version's
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

import textjury as tj
from textjury.model import storage
from textjury.model.model import Model

ROWS = pl.read_csv(Path(__file__).parents[2] / "examples" / "tickets.csv").head(60)
TEXTS = [*ROWS["body"], "Ma FACTURE est erronée", "我的包裹在哪里？", "ขอคืนสินค้า 😡"]
LABELS = [*ROWS["label"], "billing", "delivery", "returns"]
ASKED = ["I was charged twice!!!", "Where is my parcel?", "facture errone\u0301e", "包裹 ขอคืน 😡", "unheard-of", ""]

FEW = {"max_words": 24}
EMBEDDED = FEW | {"embedding_size": 4, "epochs": 8}
WORDS, CHARACTERS = tj.SVM(max_bytes=5_000), tj.SVM("char", max_bytes=5_000)
MODELS = {
    "svm": WORDS,
    "svm-char-tfidf": replace(CHARACTERS, weighting="tfidf"),
    "seq-cnn": tj.SeqCNN(filters=8, units=2, **FEW),
    "bow-cnn": tj.BowCNN(filters=8, stride=2, pooling="average", **FEW),
    "parallel-cnn": tj.ParallelCNN([tj.Branch(region=2, filters=8), tj.Branch("bow", filters=8)], True, **FEW),
    "multinomial-nb": tj.MultinomialNB(max_features=100),
    "bernoulli-nb": tj.BernoulliNB(max_features=100),
    "label-tree": tj.LabelTree(features=8),
    "knn": tj.KNN(max_features=100),
    "lstm": tj.LSTM(units=4, epochs=8, **FEW),
    "lstm-last": tj.LSTMLast(units=4, **EMBEDDED),
    "kim-cnn": tj.KimCNN(filters=4, **EMBEDDED),
    "deep-cnn": tj.DeepCNN(filters=8, hidden=8, **EMBEDDED),
    "dpcnn": tj.DPCNN(filters=4, **EMBEDDED),
    "mlp": tj.MLP(hidden=(8,), epochs=8, **FEW),
    "cnn-committee": replace(
        tj.committee(),
        members=tuple(replace(member, filters=8, **EMBEDDED) for member in tj.committee().members[:2]),
        preprocessing=replace(tj.Preprocessing.paper(), rare_characters=1),
    ),
    "encoder": tj.Encoder("./encoder", tuned_layers=1, precision="float32"),
    "sentence-encoder": tj.SentenceEncoder("./encoder", precision="float32"),
    "jury-of-two-classes": tj.Jury([WORDS, CHARACTERS, tj.SeqCNN(filters=8, **FEW)]),
    "jury-of-several-labels": tj.Jury([WORDS, tj.BowCNN(filters=8, **FEW)]),
}
OTHER_LABELS = {
    "jury-of-two-classes": [int(label == "billing") for label in LABELS],
    "jury-of-several-labels": [
        [label, *["question"] * ("?" in text)] for text, label in zip(TEXTS, LABELS, strict=True)
    ],
}


def record(name):
    model = tj.TextClassifier(MODELS[name]).fit(TEXTS, OTHER_LABELS.get(name, LABELS)).model_
    if "encoder" in name:  # training records an absolute path
        (saved,) = model.metadata.members
        model = Model(
            replace(model.metadata, members=(replace(saved, method=replace(saved.method, model="./encoder")),)),
            model.arrays,
        )
    storage.save(model, f"{name}.jury")
    classifier = tj.load(f"{name}.jury")
    labels = np.array(classifier.predict(ASKED), object).tolist()
    return {"labels": labels, "probabilities": classifier.predict_proba(ASKED).round(4).tolist()}


if __name__ == "__main__":
    folder = Path(__file__).parent / f"v{storage.FORMAT_VERSION}"
    folder.mkdir()  # fails for a version that is already recorded
    shutil.copytree(sys.argv[1], folder / "encoder")
    with contextlib.chdir(folder):
        answers = {"texts": ASKED, "models": {name: record(name) for name in MODELS}}
        Path("answers.json").write_text(json.dumps(answers, ensure_ascii=False) + "\n", "utf-8")
