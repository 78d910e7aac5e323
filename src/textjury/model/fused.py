"""From UTF-8 to the jury's log-odds in one kernel call, for juries like the presets'.

On a short text, each call from Python costs more than the work in it. This calls the very kernels that the members do.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from textjury.methods.base import Member
from textjury.methods.linear.scorer import CharScorer, WordScorer
from textjury.methods.linear.scoring_kernels import Table, score_characters, score_words
from textjury.methods.region_cnn.member import RegionMember
from textjury.methods.region_cnn.network import Network, run
from textjury.model.familiarity import Familiarity, find_unfamiliar
from textjury.model.vote import Vote, add_vote
from textjury.runtime.bundle import bind
from textjury.runtime.jit import kernel
from textjury.runtime.limits import MAX_TEXT_BYTES
from textjury.text.bags import Tallies
from textjury.text.characters import CharacterTable, character_table
from textjury.text.encoding import look_up
from textjury.text.tokenizer import check_size, scan
from textjury.text.utf8 import as_utf8
from textjury.text.vocabulary import Vocabulary

_ORDER = (WordScorer, CharScorer, RegionMember, RegionMember)  # any of which may be missing
_ONE_TEXT, _UNWATCHED = np.empty(0, np.int64), np.empty(0, bool)
_USUAL_UNKNOWN_WORDS = 2**16  # in a batch; more get tallies of their own


class _Parts(NamedTuple):
    characters: CharacterTable
    vocabulary: tuple[np.ndarray, np.ndarray, np.ndarray]  # its hash table and its spellings
    members: tuple[int, ...]  # the number of the member in each place of `_ORDER`, or -1
    words: Table
    letters: Table
    folded: np.ndarray
    keys: int  # the most that either table has
    networks: tuple[Network, Network] | None
    vote: tuple[np.ndarray, np.ndarray]
    familiarity: tuple[np.ndarray, np.ndarray, np.ndarray]


class Fused:
    def __init__(self, parts: _Parts) -> None:
        self._tallies, self._outputs = Tallies(), len(parts.vote[1])
        self._bound = max(parts.keys, len(parts.vocabulary[2]) + _USUAL_UNKNOWN_WORDS)
        examples = b"", _ONE_TEXT, self._tallies.below(0), np.empty((0, 0), np.float32), _UNWATCHED
        self._kernel, self._bundle = bind(_predict, parts, *examples)

    @classmethod
    def of(cls, members: Sequence[Member], vocabulary: Vocabulary, vote: Vote, known: Familiarity) -> Fused | None:
        """None unless the members are of the kinds in `_ORDER`, in that order, and an SVM is among them."""
        waiting: list[Any] = list(members)
        placed = [waiting.pop(0) if waiting and type(waiting[0]) is kind else None for kind in _ORDER]
        (words, letters), networks = placed[:2], [member for member in placed[2:] if member]
        if waiting or not (words or letters) or any(member.ngrams for member in networks):
            return None
        # A missing member's place is filled with its like, so that few versions of the kernel are compiled.
        svms: list[Any] = [words or letters, letters or words]
        parts = _Parts(
            character_table(vocabulary.lowercase, vocabulary.folding),
            (vocabulary.table.buckets, vocabulary.spellings.data, vocabulary.spellings.bounds),
            tuple(members.index(member) if member else -1 for member in placed),
            svms[0].table,
            svms[1].table,
            letters.folded if letters else np.empty(0, np.float32),
            max(len(svm.keys) for svm in svms),
            (networks[0].network, networks[-1].network) if networks else None,
            (vote.weights, vote.bias),
            (known.pairs, known.trigrams, known.limits),
        )
        return cls(parts)

    def logits(self, texts: Sequence[str], watch: bool) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds and, if asked to `watch`, which texts are unfamiliar."""
        data, sizes = (texts[0].encode("utf-8", "replace"), _ONE_TEXT) if len(texts) == 1 else as_utf8(texts)
        if len(data) > MAX_TEXT_BYTES:
            check_size(int(sizes.max()) if len(sizes) else len(data))
        # Arrays that a kernel makes cost twice as much to hand back.
        logits = np.empty((len(texts), self._outputs), np.float32)
        unfamiliar = np.empty(len(texts), bool) if watch else _UNWATCHED
        self._kernel(self._bundle, data, sizes, self._tallies.below(self._bound), logits, unfamiliar)
        return logits, unfamiliar


@kernel
def _predict(
    bundle: Any, utf8: bytes, sizes: np.ndarray, tallies: np.ndarray, logits: np.ndarray, unfamiliar: np.ndarray
) -> None:
    """Fill `logits` and, unless it is empty, `unfamiliar`. Without `sizes`, there is one text."""
    parts, data = bundle.parts, np.frombuffer(utf8, np.uint8)
    if not len(sizes):
        sizes = np.empty(1, np.int64)
        sizes[0] = len(data)
    buckets, known_data, known_bounds = parts.vocabulary
    known, (weights, bias) = len(known_bounds) - 1, parts.vote
    spelled, bounds, offsets = scan(data, sizes, parts.characters, known_bounds[:0])  # no origins
    tokens, unknown_data, unknown_bounds = look_up(spelled, bounds, buckets, known)
    if len(tallies) < known + len(unknown_bounds):
        tallies = np.zeros(len(tallies) + len(unknown_bounds), np.int32)

    if parts.members[0] >= 0:
        add_vote(
            logits,
            score_words(parts.words, tallies, tokens, offsets, known),
            weights,
            parts.members[0],
            bias,
            parts.members[0] == 0,
        )
    if parts.members[1] >= 0:
        spellings = known_data, known_bounds, unknown_data, unknown_bounds
        scores = score_characters(parts.letters, tallies, parts.folded, tokens, offsets, spellings)
        add_vote(logits, scores, weights, parts.members[1], bias, parts.members[1] == 0)
    _add_networks(logits, parts.networks, parts.members, tokens, offsets, weights, bias)
    if len(unfamiliar):
        pairs, trigrams, limits = parts.familiarity
        found = find_unfamiliar(tokens, offsets, known, unknown_data, unknown_bounds, pairs, trigrams, logits, limits)
        for text in range(len(found)):
            unfamiliar[text] = found[text]


@kernel
def _add_networks(
    logits: np.ndarray,
    networks: tuple[Network, Network] | None,
    members: tuple[int, ...],
    tokens: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
) -> None:
    """A kernel of its own, as Numba leaves out what follows a test for None only if that is an argument."""
    if networks is not None:
        for place in range(2):
            if members[2 + place] >= 0:
                add_vote(
                    logits,
                    run(networks[place], tokens, offsets, None)[0],
                    weights,
                    members[2 + place],
                    bias,
                    members[2 + place] == 0,
                )
