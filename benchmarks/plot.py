"""Draw accuracy against speed from the tables in docs/results.md.

python benchmarks/plot.py
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.lines import Line2D

DOCS = Path(__file__).parents[1] / "docs"
OURS, THEIRS = "#0969da", "#57606a"


def table_rows() -> dict[str, dict[str, str]]:
    """By first cell, with the cells of all rows that begin alike under their headings."""
    rows: dict[str, dict[str, str]] = {}
    for table in re.findall(r"(?:^\|.*\n)+", (DOCS / "results.md").read_text("utf-8"), re.M):
        headings, _, *body = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        for cells in body:
            rows.setdefault(cells[0], {}).update(zip(headings, cells, strict=True))
    return rows


def number(cell: str) -> float:
    return float(cell.replace(",", ""))


def main() -> None:
    rows = table_rows()
    speed = "arcbraid, words/s"
    points = [  # name, words/s, LAS, colour, whether it was measured
        ("arcbraid, bundled", rows["`pipe`"][speed], rows["Bundled, raw text"]["LAS"], OURS, True),
        (
            "arcbraid, accurate",
            rows["`pipe`, accurate preset"][speed],
            rows["Accurate, raw text"]["LAS"],
            OURS,
            True,
        ),
        (
            "spaCy, ten minutes' training",
            rows["`pipe`"]["spaCy, words/s"],
            rows["spaCy, ten minutes, raw text"]["LAS"],
            THEIRS,
            True,
        ),
    ]
    published = {name: row for name, row in rows.items() if "Raw LAS" in row}
    points += [
        (name, row["Words/s"], row["Raw LAS"], THEIRS, False) for name, row in published.items()
    ]

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "fixed", "font.size": 10}
    figure, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for name, words, score, colour, is_measured in points:
        if words:
            place = number(words), number(score)
            axes.plot(*place, "o", ms=8, color=colour, mfc=colour if is_measured else "white")
            offset = 0, 9 if is_measured else -15
            axes.annotate(name, place, offset, textcoords="offset points", ha="center", c=colour)
    best = max(published, key=lambda name: number(published[name]["Raw LAS"]))
    level = number(published[best]["Raw LAS"])
    axes.axhline(level, color=THEIRS, ls=":", lw=1)
    axes.text(140_000, level + 0.2, f"{best}, published without a speed", ha="right", color=THEIRS)
    axes.set(xscale="log", xlim=(300, 150_000), ylim=(75, 93))
    axes.set(xlabel="Words a second on a CPU", ylabel="LAS on EWT test, from raw text")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    keys = [Line2D([], [], ls="", marker="o", color=THEIRS, mfc=fill) for fill in (THEIRS, "white")]
    labels = ["Measured here, on one thread", "Published, on other hardware and releases"]
    figure.legend(keys, labels, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(DOCS / "images/accuracy-speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
