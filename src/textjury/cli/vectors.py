"""`textjury vectors`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from textjury.cli.console import progress_bars, show
from textjury.cli.options import DataFiles, Reading, with_option_groups
from textjury.cli.outputs import check_output

VectorFile = Annotated[Path, Argument(metavar="VECTORS", help="A word2vec, GloVe or fastText .vec file.")]
Results = Annotated[int, Option("--top-k", "-k", min=1, metavar="K", help="How many words to show.")]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Read only the file's first N words.")]

vectors = Typer(no_args_is_help=True, help="Learn word vectors from unlabelled texts, and query them.")


@vectors.command()
@with_option_groups
def learn(
    data: DataFiles,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="VECTORS", help="The file to write; binary if *.bin.")],
    method: Annotated[Literal["word2vec", "svd"], Option(help="Skip-gram, or matrix factorisation.")] = "word2vec",
    size: Annotated[int, Option(min=1, metavar="N", help="The length of a vector.")] = 100,
    window: Annotated[int, Option(min=1, metavar="N", help="Words of context on each side.")] = 5,
    min_count: Annotated[int, Option(min=1, metavar="N", help="Leave out words that occur less often.")] = 5,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes of word2vec over the texts.")] = 5,
    lowercase: Annotated[bool, Option(help="Fold case, as classifiers do by default.")] = True,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same vectors.")] = 0,
    reading: Reading,
) -> None:
    """Learn word vectors from texts. No labels are needed."""
    check_output(output, *data)
    from textjury.text.word_vectors import VectorTraining, WordVectors

    texts = reading.read_texts(data)[0].to_list()
    with progress_bars() as progress:
        progress(method, None, "")
        learned = WordVectors.learn(texts, VectorTraining(method, size, window, min_count, epochs, lowercase), seed)
    learned.save(output)
    show(f"Saved {len(learned):,} vectors of size {learned.size} to {output}.")


@vectors.command()
def nearest(file: VectorFile, word: str, top_k: Results = 10, limit: Limit = None) -> None:
    """Show the words closest to a word."""
    from textjury.text.word_vectors import WordVectors

    _show_words(WordVectors.read(file, limit).nearest(word, top_k))


@vectors.command()
def analogy(file: VectorFile, a: str, b: str, c: str, top_k: Results = 10, limit: Limit = None) -> None:
    """Show the words closest to A - B + C, such as king - man + woman."""
    from textjury.text.word_vectors import WordVectors

    _show_words(WordVectors.read(file, limit).analogy(a, b, c, top_k))


def _show_words(words: list[tuple[str, float]]) -> None:
    for word, cosine in words:
        show(f"{cosine:6.3f}  {word}")
