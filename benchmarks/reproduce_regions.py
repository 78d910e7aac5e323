"""Reproduce the paper on region embedding and pooling: its networks on imdb and 20ng, and its claims about LSTMs."""

from reproduce_common import Experiment, main

REVIEWS = "epochs=15 dropout=0.5 l2=2 top_rate=0.003 bias_rate=0.3"
TWO_BRANCHES = f"{REVIEWS} branches.0.filters=1000 branches.1.filters=1000"
REVIEW_LSTM = "units=64 pooling_units=3 epochs=5 learning_rate=0.005 table_rate=0.003 dropout=0.2 word_dropout=0.35"
SMALL_LSTM = "units=32 epochs=2 dropout=0.1 word_dropout=0.1 chop_predictions=false"
ABLATIONS = {
    "base": "",
    "gates": "gates=true",
    "whole": "chop=null",
    "one-way": "two_way=false",
    "last-output": "chop=null pooling=last",
}
NETWORKS = ["seq-cnn", "bow-cnn", "parallel-cnn", "lstm", "lstm-last", "kim-cnn", "deep-cnn", "dpcnn", "mlp"]
EXPERIMENTS = {
    "imdb/seq-cnn": Experiment("imdb", "seq-cnn", f"{REVIEWS} filters=1000"),
    "imdb/bow-cnn": Experiment("imdb", "bow-cnn", f"{REVIEWS} filters=1000 region=3"),
    "imdb/parallel-cnn": Experiment("imdb", "parallel-cnn", TWO_BRANCHES),
    "imdb/parallel-cnn+ngrams": Experiment("imdb", "parallel-cnn", f"{TWO_BRANCHES} ngrams=true"),
    "imdb/parallel-cnn-even": Experiment("imdb", "parallel-cnn", f"{TWO_BRANCHES} rare_word_boost=0.1"),
    "20ng/bow-cnn": Experiment("20ng", "bow-cnn", "region=20 stride=2 units=3 filters=1000"),
    "imdb/lstm": Experiment("imdb", "lstm", REVIEW_LSTM),
    "20ng/lstm": Experiment("20ng", "lstm", "word_dropout=0.3 bayes_start=0.15"),
    "imdb/kim-cnn": Experiment("imdb", "kim-cnn", "epochs=5 word_dropout=0.25"),
    "imdb/dpcnn": Experiment("imdb", "dpcnn", "filters=64 epochs=2"),
    "imdb/deep-cnn": Experiment("imdb", "deep-cnn", "epochs=2"),
    "imdb/lstm-defaults": Experiment("imdb", "lstm"),
    "imdb/lstm-last": Experiment("imdb", "lstm-last"),
    **{f"ablation/{name}": Experiment("imdb", "lstm", f"{SMALL_LSTM} {change}") for name, change in ABLATIONS.items()},
    **{f"trec/{model}": Experiment("trec", model) for model in NETWORKS},
}

if __name__ == "__main__":
    main(__doc__, EXPERIMENTS)
