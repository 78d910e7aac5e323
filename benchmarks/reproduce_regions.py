"""Reproduce the paper on region embedding and pooling: its networks on imdb and 20ng, and its claims about LSTMs."""

from reproduce_common import Experiment, main

SMALL_LSTM = "units=64 epochs=2 dropout=0.3 max_words=20000"
EXPERIMENTS = {
    "imdb/lstm": Experiment("imdb", "lstm", "units=192 epochs=3 chop_predictions=false"),
    "20ng/lstm": Experiment("20ng", "lstm", "epochs=5"),
    "imdb/kim-cnn": Experiment("imdb", "kim-cnn", "epochs=3"),
    "imdb/dpcnn": Experiment("imdb", "dpcnn", "filters=64 epochs=2"),
    "imdb/deep-cnn": Experiment("imdb", "deep-cnn", "epochs=2"),
    **{
        f"trec/{model}": Experiment("trec", model)
        for model in ["lstm", "lstm-last", "kim-cnn", "deep-cnn", "dpcnn", "mlp"]
    },
}

if __name__ == "__main__":
    main(__doc__, EXPERIMENTS)
