"""`textjury regions`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from textjury.cli.console import show
from textjury.cli.options import DataFiles, LabelledReading
from textjury.cli.outputs import check_output


def regions(
    data: DataFiles,
    *,
    vocab: Annotated[Path, Option(metavar="FILE", help="A vocabulary file, made by vocab.")],
    output: Annotated[Path, Option("--output", "-o", metavar="NAME", help="The start of the three files' names.")],
    kind: Annotated[Literal["seq", "bow"], Option(help="Words in order, or a bag of words.")] = "seq",
    region: Annotated[int, Option(min=1, max=250, metavar="N", help="Words in a region.")] = 3,
    stride: Annotated[int, Option(min=1, max=250, metavar="N", help="Words from one region to the next.")] = 1,
    padding: Annotated[int | None, Option(min=0, max=250, metavar="N", help="By default, region - 1.")] = None,
    reading: LabelledReading,
) -> None:
    """Staged workflow, step 2: write region vectors and targets, for train."""
    from textjury.data.staged import read_vocabulary, staged_paths, write_regions
    from textjury.text.encoding import encode
    from textjury.text.regions import region_vectors
    from textjury.training.staged import Regions

    for path in staged_paths(output):
        check_output(path, *data, vocab)
    vocabulary, rows = read_vocabulary(vocab), reading.read(data)
    shape = kind, region, stride, region - 1 if padding is None else padding
    vectors, offsets = region_vectors(encode(rows.packed_texts, vocabulary), *shape)
    write_regions(output, Regions(vectors, offsets, vocabulary, *shape), rows.labels.to_list())
    files = ", ".join(map(str, staged_paths(output)))
    show(f"Saved {vectors.shape[0]:,} regions of {len(rows.labels):,} texts: {files}.")
