"""fastText's files: a label is any word that starts with `__label__`, and only ASCII white space ends a word."""

import re
from collections.abc import Iterator

import polars as pl

from textjury.data.formats.blocks import TextBlocks, lines_of
from textjury.data.formats.lines import read_lines
from textjury.runtime.errors import InputError

_SPACE = r" \t\v\f\x00"
_LABEL = rf"(?:^|[{_SPACE}])__label__[^{_SPACE}]+"


def looks_like_fasttext(head: str) -> bool:
    return _is_in_most_lines(_LABEL, head)


def read_fasttext(text: TextBlocks) -> Iterator[pl.DataFrame]:
    if text.source.format is None and _is_in_most_lines(rf"{_LABEL}[,;|][^{_SPACE}]", text.head):
        raise InputError(
            f"{text.source} has labels that run on into what follows, as in '{lines_of(text.head.lstrip()[:40])[0]}'. "
            "Put a space after each label, or pass --format fasttext if the labels are right as they stand."
        )
    line, name = pl.col("text"), pl.element().str.splitn("__label__", 2).struct.field("field_1")
    for frame in read_lines(text):
        labels = frame["text"].str.extract_all(_LABEL).list.eval(name)
        yield frame.with_columns(
            line.str.replace_all(_LABEL, "").str.strip_chars(), label=pl.when(labels.list.len() > 0).then(labels)
        )


def _is_in_most_lines(pattern: str, head: str) -> bool:
    lines = [line for line in lines_of(head[:65_536])[:20] if line.strip()]
    return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)
