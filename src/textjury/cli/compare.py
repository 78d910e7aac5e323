"""`textjury compare`"""

from typing import Annotated

from typer import Option

from textjury.cli.audit import Folds
from textjury.cli.console import file_size, percent, progress_bars, show, show_json, show_table
from textjury.cli.options import MODEL_HELP, AsJson, DataFiles, Fitting, LabelledReading, chosen_model

Models = Annotated[
    list[str] | None,
    Option("--model", "-m", metavar="NAME", help=f"{MODEL_HELP} Repeat it. Without it: svm, fast and default."),
]


def compare(
    data: DataFiles,
    *,
    models: Models = None,
    folds: Folds = 5,
    as_json: AsJson = False,
    reading: LabelledReading,
    fitting: Fitting,
) -> None:
    """Cross-validate several models on your data, to choose one."""
    from msgspec import to_builtins

    from textjury.evaluation import compare as analysis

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
