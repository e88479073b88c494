#!/usr/bin/env python3
"""Turns the JSON lines of bench.py into a Markdown table and an SVG chart. A cell's last line counts."""

import argparse
import json
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Result = dict[str, Any]
LABELS = {
    "cub": "CUB",
    "ips4o": "IPS4o",
    "numpy": "NumPy",
    "stxxl": "STXXL",
    "gnu": "GNU sort",
    "duckdb": "DuckDB",
    "polars": "Polars",
    "clickhouse": "ClickHouse",
}


def size_text(size: float) -> str:
    power = min(max((int(size).bit_length() - 1) // 10, 1), 3)
    return f"{size / 1024**power:.4g} {'KMG'[power - 1]}iB"


def rival_text(rival: Result, pairs: int) -> str:
    notes = [f"target {rival['target']:.2f}"] if rival["target"] else []
    if rival["runs"] < pairs:
        notes.append("1 run" if rival["runs"] == 1 else f"{rival['runs']} runs")
    text = f"{LABELS.get(rival['name'], rival['name'])} {rival['seconds']:.3g} s, **{rival['ratio']:.2f}x**"
    return f"{text} ({', '.join(notes)})" if notes else text


def print_table(results: list[Result]) -> None:
    print("| Cell | Input | vastsort | Rival, and its time over vastsort's | `cp` | Peak memory | Targets |")
    print("| --- | ---: | ---: | --- | ---: | ---: | --- |")
    for result in results:
        missed = [LABELS.get(name, name) for name, met in result["met"].items() if not met]
        verdicts = [f"missed: {', '.join(missed)}"] if missed else ["met"] if result["met"] else []
        verdicts += [f"{LABELS.get(name, name)} not run" for name in result["unmeasured"]]
        columns = [
            f"`{result['cell']}`",
            size_text(result["bytes"]),
            f"{result['seconds']:.3g} s",
            "; ".join(rival_text(rival, len(result["times"])) for rival in result["rivals"]),
            f"{result['floor']:.3g} s" if result["floor"] else "",
            size_text(result["memory"]),
            "; ".join(verdicts),
        ]
        print(f"| {' | '.join(columns)} |")


def draw_chart(results: list[Result], path: Path) -> None:
    """Throughput of the product and of its fastest peer."""
    results = [result for result in results if any(rival["peer"] for rival in result["rivals"])]
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "vastsort", "font.size": 9})
    figure = Figure(figsize=(7, 0.7 + 0.36 * len(results)), layout="constrained")
    axes = figure.subplots()
    for row, result in enumerate(results):
        best = min((rival for rival in result["rivals"] if rival["peer"]), key=lambda rival: rival["seconds"])
        for offset, seconds, color, label in (
            (-0.2, result["seconds"], "#1f6feb", f"vastsort, {best['ratio']:.1f}x"),
            (0.2, best["seconds"], "#a0a8b0", LABELS[best["name"]]),
        ):
            bars = axes.barh(row + offset, result["bytes"] / seconds / 1e9, height=0.38, color=color)
            axes.bar_label(bars, [label], padding=3, fontsize=8)
    axes.set_yticks(range(len(results)), [result["cell"] for result in results])
    axes.set(xlabel="GB/s", ylim=(len(results) - 0.5, -0.5), xmargin=0.2)
    for side in ("top", "right"):
        axes.spines[side].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--cells", nargs="+", default=["*"], help="globs, in the order to show them")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    lines = (line for file in arguments.files for line in file.read_text().splitlines())
    latest = {result["cell"]: result for result in map(json.loads, lines)}
    names = dict.fromkeys(name for pattern in arguments.cells for name in latest if fnmatch(name, pattern))
    results = [latest[name] for name in names]
    print_table(results)
    if arguments.chart:
        draw_chart(results, arguments.chart)


if __name__ == "__main__":
    main()
