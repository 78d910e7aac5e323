"""The options of training, which all region CNNs share. Those left at None follow the size of the data."""

from typing import Annotated, Literal

from msgspec import Meta

from textjury.methods.base import Method, Task
from textjury.methods.region_cnn.layout import Branch
from textjury.methods.region_cnn.recipe import Recipe, usual_recipe
from textjury.runtime.spec import Count, NonNegative, Positive, Share


class RegionSettings(Method, frozen=True, kw_only=True):
    max_words: Count = 30_000
    normalize: bool = True  # response normalisation of each pooled layer
    loss: Literal["log", "square"] = "log"
    epochs: Count | None = None
    learning_rate: Positive | None = None
    top_rate: Positive | None = None  # the top layer's learning rate, as a share of `learning_rate`
    bias_rate: NonNegative | None = None  # the filters' biases', likewise
    dropout: Share | None = None
    word_dropout: Share | None = None
    l2: NonNegative | None = None  # against the loss summed over an epoch
    rare_word_boost: Share | None = None  # a word learns at its count to minus this power, much as with Adagrad
    random_start: NonNegative | None = None  # the spread of the first weights' random part
    bayes_start: NonNegative | None = None  # the spread of their part that comes from naive Bayes
    shards: Annotated[int, Meta(ge=1, le=8)] | None = None  # copies that share the texts out, each on a thread
    monitor: bool = False  # log the validation error after each epoch

    @property
    def layers(self) -> tuple[Branch, ...]:
        raise NotImplementedError

    @property
    def ngram_branch(self) -> bool:
        return False

    def usual(self, task: Task) -> Recipe:
        texts, tokens = len(task.corpus), len(task.corpus.tokens)
        return usual_recipe(texts, tokens / texts, task.targets.outputs)

    def recipe(self, task: Task) -> Recipe:
        return self.completing(self.usual(task))

    def completing(self, usual: Recipe) -> Recipe:
        """`usual`, but for the options that this specification sets."""
        return usual._replace(**{name: value for name in usual._fields if (value := getattr(self, name)) is not None})
