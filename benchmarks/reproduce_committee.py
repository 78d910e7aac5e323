"""Reproduce Krivosheev and Spitsyn (2019): a committee of CNNs on three 20 Newsgroups tasks, and its baselines."""

from reproduce_common import Experiment, main

TASKS = {
    "20-groups": (),
    "3-groups": ("comp.graphics", "sci.space", "rec.sport.baseball"),
    "4-groups": ("alt.atheism", "comp.graphics", "sci.med", "soc.religion.christian"),
}
MODELS = {
    "cnn-committee": "",
    "svm": "weighting=tfidf ngrams=[1,1]",
    "multinomial-nb": "",
    "knn": "",
    "mlp": "",
}
EXPERIMENTS = {
    f"{task}/{model}": Experiment("20ng", model, settings, classes)
    for task, classes in TASKS.items()
    for model, settings in MODELS.items()
}
EXPERIMENTS["4-groups/no-bagging"] = Experiment("20ng", "cnn-committee", "bagging=false", TASKS["4-groups"])
EXPERIMENTS["4-groups/more-words"] = Experiment(
    "20ng", "cnn-committee", "preprocessing.rare_words=250", TASKS["4-groups"]
)

if __name__ == "__main__":
    main(__doc__, EXPERIMENTS)
