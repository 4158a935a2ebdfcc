"""Latency against load, from the paced runs."""

from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bench import figures


def draw(runs: figures.Runs, file: Path) -> None:
    ladder = figures.ladder(runs)
    tables = [run["tables"] for run in ladder]
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for field, label, marker in (("p99_ms", "99th percentile", "o"), ("p50_ms", "Median", "s")):
        axes.plot(
            tables, [figures.median(run, field) for run in ladder], marker=marker, label=label
        )
    for marked, style, label in (
        ([run for run in ladder if figures.errors(run)], "kx", "Some commands failed"),
        ([run for run in ladder if not figures.keeps_up(run)], "k+", "The archive fell behind"),
    ):
        if marked:
            heights = [figures.median(run, "p99_ms") for run in marked]
            axes.plot([run["tables"] for run in marked], heights, style, markersize=12, label=label)
    limit_ms = figures.MOST_P99_MS
    axes.axhline(limit_ms, color="grey", linestyle="--", label=f"{limit_ms} ms")
    axes.set(yscale="log", xticks=tables, ylabel="Latency from when a command is due (ms)")
    axes.set(xlabel="Five-seat tables on one worker, each with a command every 2 s")
    axes.set_ylim(bottom=min(1, axes.get_ylim()[0]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="upper left")
    # So that the same results give the same file.
    with mpl.rc_context({"svg.hashsalt": "sette", "svg.fonttype": "none"}):
        figure.savefig(file, metadata={"Date": None, "Creator": None})
