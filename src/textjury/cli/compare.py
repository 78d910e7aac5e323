"""`textjury compare`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from textjury.cli.audit import Folds
from textjury.cli.console import progress_bars, show, show_json, show_table
from textjury.cli.options import MODEL_HELP, AsJson, DataFiles, Fitting, LabelledReading, chosen_model
from textjury.model.display import file_size, percent
from textjury.runtime.errors import InputError

_HELP = f"{MODEL_HELP} Repeat it. Without it: svm, fast and default. Or two model files, the old and then the new."
Models = Annotated[list[str] | None, Option("--model", "-m", metavar="NAME", help=_HELP)]


def compare(
    data: DataFiles,
    *,
    models: Models = None,
    folds: Folds = 5,
    as_json: AsJson = False,
    reading: LabelledReading,
    fitting: Fitting,
) -> None:
    """Cross-validate several models on your data, or test a new saved model against an old one.

    For the second: textjury compare old.jury new.jury test.csv
    """
    from msgspec import to_builtins

    from textjury.evaluation import compare as analysis

    saved = [path for path in data if path.suffix.lower() == ".jury"]
    data, models = [path for path in data if path not in saved], [*map(str, saved), *(models or ())]
    if not data:
        raise InputError("Give a file of labelled texts to test the models on.")
    for_training = {name: getattr(fitting, name) for name in ("class_weight", "weight", "time", "validation", "ray")}
    if analysis.are_trained(models, **for_training):
        _compare_saved(models, data, as_json, reading, fitting)
        return
    named = {name: chosen_model(name) for name in models or analysis.USUAL_MODELS}
    rows, options = fitting.read(reading, data)
    with fitting.cluster(), progress_bars() as progress:
        options["random_state"] = fitting.seed
        trials = analysis.compare(rows.texts, rows.labels.to_list(), named, folds=folds, progress=progress, **options)
    if as_json:
        show_json({"n": len(rows.texts), "models": to_builtins(trials)})
        return
    show(f"Rows   {len(rows.texts):,}")
    show(f"Folds  {len(trials[0].fold_scores)}")
    metric = "micro-F1" if trials[0].metric == "micro_f1" else "accuracy"
    show_table(
        ["model", metric, "spread", "macro-F1", "training", "texts/s", "size"],
        (
            [
                trial.name,
                percent(trial.score),
                "-" if trial.spread is None else f"{100 * trial.spread:.1f}",
                percent(trial.macro_f1),
                f"{trial.train_seconds:.2f} s",
                f"{float(f'{trial.texts_per_second:.2g}'):,.0f}",
                file_size(trial.bytes),
            ]
            for trial in trials
        ),
    )
    show()
    show("Spread is the standard deviation between folds, in points. Time and size are those of one fold.")


def _compare_saved(
    paths: list[str], data: list[Path], as_json: bool, reading: LabelledReading, fitting: Fitting
) -> None:
    import numpy as np
    from msgspec import structs, to_builtins

    from textjury.data.cells import packed
    from textjury.evaluation.metrics import Evaluation
    from textjury.evaluation.paired import Comparison
    from textjury.model import storage

    old, new = (storage.load(path, device=fitting.device) for path in paths)
    rows = old_rows = reading.read(data, group=fitting.group, remembered=new.columns or old.columns)
    if old.columns and old.columns.text != rows.columns.text and not reading.text:  # each reads what it learned from
        old_rows = reading.read(data, remembered=structs.replace(rows.columns, text=old.columns.text))
    _, old_places, places = np.intersect1d(old_rows.rows, rows.rows, return_indices=True)
    comparison = Comparison.of(
        Evaluation.of(old, packed(old_rows.text_column[old_places]), rows.labels[places], fitting.jobs),
        Evaluation.of(new, packed(rows.text_column[places]), rows.labels[places], fitting.jobs),
        None if rows.groups is None else rows.groups[places],
    )
    if as_json:
        show_json({"old": paths[0], "new": paths[1]} | to_builtins(comparison))
        return
    show(f"Old  {paths[0]}")
    show(f"New  {paths[1]}")
    show()
    for sentence in comparison.sentences():
        show(sentence)
    if comparison.worse_classes:
        show_table(*comparison.table())
