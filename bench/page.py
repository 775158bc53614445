"""Lays out the published figures as docs/benchmarks.md and its picture."""

import re
from collections import Counter
from pathlib import Path
from string import Template

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

BENCH = Path(__file__).parent
DOCS = BENCH.parent / "docs"
# {name} or {name:heading of the first column}; with a leading ">", rows become columns.
PLACE = re.compile(r"^\{(>?)(\w+):?(.*)\}$", re.MULTILINE)
PICTURED = ("curves", "model_points")
COLORS = {
    "HedgerowClassifier": "#00441b",
    "BoundaryForestClassifier": "#41ab5d",
    "faiss": "#2166ac",
    "hnswlib": "#e08214",
    "scann": "#b2182b",
    "usearch": "#762a83",
}


def markdown(table, heading, is_transposed):
    rows = {key: dict(row["cells"]) for key, row in table["rows"].items()}
    for kernels, column in table["other kernels"].items():
        for key in rows.keys() & column.keys():
            rows[key][f"times faster, `{kernels}`"] = column[key]
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    grid = [[heading, *columns]]
    grid += [[key, *(cells.get(column, "") for column in columns)] for key, cells in rows.items()]
    first, *rest = zip(*grid, strict=True) if is_transposed else grid
    lines = [f"| {' | '.join(cells)} |" for cells in (first, *rest)]
    return "\n".join([lines[0], "|---" * len(first) + "|", *lines[1:]])


def losses(tables):
    """A line for each peer that wins anywhere."""
    wins = {}
    for table in tables.values():
        for row in table["rows"].values():
            for peer, what, where in row["losses"]:
                wins.setdefault(peer, {}).setdefault(what, []).append(where)
    lines = []
    for peer, own in sorted(wins.items(), key=lambda item: item[0].lower()):
        parts = (f"{what} ({'; '.join(places)})" for what, places in own.items())
        lines.append(f"- **{peer}**: {', and '.join(parts)}.")
    return "\n".join(lines) or "None."


def write(tables):
    machines = Counter(table["machine"] for table in tables.values())
    usual = next((name for name, _ in machines.most_common()), "none yet")

    def fill(place):
        if place[2] not in tables:
            return ""
        table = tables[place[2]]
        note = f"\n\nThis table is from {table['machine']}." if table["machine"] != usual else ""
        return markdown(table, place[3], place[1]) + note

    kept = []
    for section in re.split(r"(?m)^(?=#)", (BENCH / "report.md").read_text(encoding="utf-8")):
        names = [place[2] for place in PLACE.finditer(section)]
        # A section that has nothing measured yet is left out.
        if not names or any(name in tables for name in names):
            kept.append(section)
    seeds = {row["seeds"] for table in tables.values() for row in table["rows"].values()} - {None}
    versions = {pair for table in tables.values() for pair in table["versions"].items()}
    text = Template(PLACE.sub(fill, "".join(kept))).substitute(
        machine=usual,
        versions=", ".join(f"{name} {version}" for name, version in sorted(versions)),
        seeds=" or ".join(map(str, sorted(seeds))),
        losses=losses(tables),
    )
    (DOCS / "benchmarks.md").write_text(re.sub(r"\n{3,}", "\n\n", text), encoding="utf-8")


def draw(tables):
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    panels = figure.subplots(2, 2).flat
    for axes, (name, row) in zip(panels, tables.get("curves", {}).items(), strict=False):
        curves = tables.get("model_points", {}).get(name, {"cells": {}})["cells"] | row["cells"]
        for label in (label for label in COLORS if label in curves):
            points = sorted(curves[label])
            front = [p for i, p in enumerate(points) if all(p[1] < q[1] for q in points[:i])]
            seconds, errors = zip(*front, strict=True)
            style = {"marker": "*", "markersize": 13} if "Hedgerow" in label else {"marker": "."}
            axes.plot([1e6 * s for s in seconds], errors, color=COLORS[label], label=label, **style)
        least = min(error for points in curves.values() for _, error in points)
        axes.set(title=name, xscale="log", xlabel="µs a query", ylabel="test error, %")
        axes.set_ylim(
            least - 0.3, max(least + 2.5, *(min(e for _, e in c) + 1 for c in curves.values()))
        )
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        axes.grid(alpha=0.25)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=len(labels), frameon=False, fontsize=9
    )
    figure.savefig(DOCS / "images" / "error-and-speed.png", dpi=90)
