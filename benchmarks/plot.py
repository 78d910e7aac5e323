"""Draw each model's mean score against its training time, from the files that `run.py --json` wrote.

python benchmarks/plot.py results.jsonl docs/images/accuracy.png
"""

import sys

import matplotlib.pyplot as plt
import polars as pl

from textjury.spec.presets import PRESETS

results = pl.read_ndjson(sys.argv[1])
# Tools that split at spaces are helpless on Chinese, which would flatter the others.
results = results.filter(pl.col("set") != "thucnews")
totals = results.group_by("model").agg(pl.col("score").mean(), pl.col("train_s").sum(), pl.len())
complete = totals.filter(pl.col("len") == pl.col("len").max())

figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
for name, score, seconds, _ in complete.iter_rows():
    colour = "#1f5fbf" if name in PRESETS else "#6b6b6b"
    axes.scatter(seconds, score, color=colour)
    label = f"textjury {name}" if name in PRESETS else name
    axes.annotate(label, (seconds, score), (0, 7), textcoords="offset points", ha="center", color=colour)
axes.margins(0.12)
axes.set(
    xlim=(0, None), xlabel=f"seconds to train on all {complete['len'][0]} English sets", ylabel="mean test score, %"
)
axes.grid(alpha=0.25)
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[2], dpi=120)
