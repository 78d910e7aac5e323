"""The options that give classes thresholds of their own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.model.labels import Label, LabelSet


@dataclass(frozen=True)
class Thresholds:
    threshold: Annotated[
        list[str] | None, Option(metavar="LABEL=P", help="Give this label from probability P up, and not below it.")
    ] = None
    recall: Annotated[
        list[str] | None, Option(metavar="LABEL=R", help="Set its threshold so as to find a share R of its texts.")
    ] = None

    def of(self, labels: LabelSet) -> list[dict[Label, float]]:
        """The thresholds and the recalls, as `Model.rule` takes them."""
        return [dict(_pair(text, labels) for text in texts or ()) for texts in (self.threshold, self.recall)]


def _pair(text: str, labels: LabelSet) -> tuple[Label, float]:
    label, equals, number = text.rpartition("=")
    if not equals or not number.strip().replace(".", "", 1).isdecimal():
        raise InputError(f"A threshold or a recall is written like fraud=0.9, not '{text}'.")
    return labels.classes[labels.number_of(label)], float(number)
