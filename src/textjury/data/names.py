"""What people call their columns."""

import re
from collections.abc import Iterable

BODIES = frozenset(
    "text texts body message content description review comment sentence document utterance tweet post "  # noqa: SIM905
    "question query feedback abstract article".split()
)
HEADINGS = frozenset({"subject", "title", "headline", "summary"})
LABELS = frozenset(
    "label labels class classes category categories intent topic topics tag tags target sentiment "  # noqa: SIM905
    "emotion queue".split()
)
USUAL = BODIES | HEADINGS | LABELS

# Columns that commands add.
ANSWERS = ("predicted_label", "probability", "abstained")
AUDIT = ("audit_row", "audit_score", "audit_suggestion", "audit_duplicate_of")

# JSON records travel with their own text in this column, so that JSON output can repeat them exactly.
JSON_SOURCE = "\0json"
# On request, rows of CSV files and workbooks carry the number that a spreadsheet shows beside them.
ROW_NUMBER = "\0row"
# On request, rows of text files carry their lines as they stood, without the last line feed.
RAW = "\0raw"
# What `pick` adds to its rows. The reason is "random" or CHOSEN.
PICK_COLUMNS = PICK_SUGGESTION, PICK_REASON, PICK_ROW = "pick_suggestion", "pick_reason", "pick_row"
CHOSEN = "chosen"


def plain(name: str) -> str:
    """The form in which names are compared: case, spaces and underscores do not count."""
    return re.sub(r"[\s_]+", " ", name).strip().casefold()


def unused(name: str, taken: Iterable[str]) -> str:
    """`name`, numbered if it is taken."""
    taken, candidate, number = set(taken), name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def listed(names: Iterable[object], most: int = 20) -> str:
    quoted = [f"'{str(name)[:60]}'" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
