"""Draw fftq beside its peers, from the JSON that run.py wrote."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from table import figure

SECTIONS = ("direct", "reference", "latency")  # those that compare fftq with its peers
OURS, PEERS = "#1f6fb2", "#b4bac1"
# Text stays text and ids are fixed, so that an SVG is small and changes only with the figures.
STYLE: Any = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "fftq"}


def draw(axes: Any, table: dict[str, Any]) -> None:
    """Draw a bar for each median, and a line for its range."""
    rows = table["rows"]
    for y, row in enumerate(rows):
        values = row["values"]
        middle = statistics.median(values)
        axes.barh(y, middle, 0.7, color=OURS if row["name"].startswith("fftq") else PEERS)
        axes.hlines(y, min(values), max(values), color="black", linewidth=0.8)
        axes.annotate(figure(middle), (max(values), y), (4, -3), textcoords="offset points")
    better = "less" if table["unit"] == "ms" else "more"
    title = f"{table['title']}\n{table['unit']}; {better} is better"
    axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(xticks=[], ylim=(len(rows) - 0.5, -0.5))
    axes.margins(x=0.12)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def main() -> None:
    """Read the flags and write the chart."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "json",
        type=Path,
        nargs="+",
        help="of two tables with the same title, the later one is drawn",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or a .png")
    args = parser.parse_args()
    tables = {}
    for path in args.json:
        for table in json.loads(path.read_text())["tables"]:
            rows = [row for row in table["rows"] if not row["failure"]]
            if table["section"] in SECTIONS and len(rows) > 1:
                tables[table["title"]] = {**table, "rows": rows}
    if not tables:
        parser.error("no table has anything to compare")
    heights = [len(table["rows"]) for table in tables.values()]
    with rc_context(STYLE):
        page = Figure((7.5, 0.2 * sum(heights) + 0.55 * len(heights)), layout="constrained")
        grid = page.add_gridspec(len(heights), height_ratios=heights)
        for i, table in enumerate(tables.values()):
            draw(page.add_subplot(grid[i]), table)
        page.savefig(args.output, dpi=110, metadata={"Date": None})


if __name__ == "__main__":
    main()
