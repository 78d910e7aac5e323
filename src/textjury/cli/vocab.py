"""`textjury vocab`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.console import show
from textjury.cli.options import DataFiles, Jobs, LabelledReading
from textjury.cli.outputs import check_output
from textjury.runtime.errors import InputError


def vocab(
    data: DataFiles,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The vocabulary file to write.")],
    max_words: Annotated[int, Option(min=1, metavar="N", help="Keep the N commonest words.")] = 30_000,
    min_count: Annotated[int, Option(min=1, metavar="N", help="Drop words seen fewer times.")] = 1,
    jobs: Jobs = -1,
    reading: LabelledReading,
) -> None:
    """Staged workflow, step 1: list the words of training texts."""
    check_output(output, *data)
    import numpy as np

    from textjury.data.staged import write_vocabulary
    from textjury.text.encoding import learn_corpus

    corpus = learn_corpus(reading.read(data).packed_texts, n_jobs=jobs)
    counts = corpus.word_counts()
    vocabulary = corpus.vocabulary.first(min(max_words, int(np.count_nonzero(counts >= min_count))))
    if not len(vocabulary):
        raise InputError(f"No word occurs {min_count} times. Lower --min-count.")
    write_vocabulary(output, vocabulary, counts)
    show(f"Saved {len(vocabulary):,} words to {output}.")
