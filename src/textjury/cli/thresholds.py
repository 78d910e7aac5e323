"""The options that give classes thresholds of their own."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from textjury.cli.console import say
from textjury.runtime.errors import InputError

if TYPE_CHECKING:
    from textjury.model.labels import Label, LabelSet
    from textjury.model.model import Model
    from textjury.model.predictions import Rule


@dataclass(frozen=True)
class Thresholds:
    threshold: Annotated[
        list[str] | None, Option(metavar="LABEL=P", help="Give this label from probability P up, and not below it.")
    ] = None
    recall: Annotated[
        list[str] | None, Option(metavar="LABEL=R", help="Set its threshold so as to find a share R of its texts.")
    ] = None

    def rule(self, model: Model, precision: float | None) -> Rule:
        pairs = (dict(_pair(text, model.labels) for text in texts or ()) for texts in (self.threshold, self.recall))
        rule = model.rule(precision, *pairs)
        if rule.confidence_needed is not None and rule.confidence_needed.min() > 1:
            say(
                f"Warning: No text will be answered, as the model's {model.summary.validation_rows:,} held-out rows "
                f"cannot vouch for a precision of {precision}. Ask for less, or train or calibrate on more rows."
            )
        return rule


def _pair(text: str, labels: LabelSet) -> tuple[Label, float]:
    label, equals, number = text.rpartition("=")
    if not equals or not number.strip().replace(".", "", 1).isdecimal():
        raise InputError(f"A threshold or a recall is written like fraud=0.9, not '{text}'.")
    return labels.classes[labels.number_of(label)], float(number)
