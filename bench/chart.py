"""The headline panels as one SVG: a dot for each engine and class, on a logarithmic scale."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.comparison import CAVEAT, Panel, figure
from bench.engines import LABELS, SUBJECT

INK, FAINT, GRID, AHEAD, BEHIND = "#1f2328", "#59636e", "#e6e9ed", "#f6dfae", "#cfd8e3"
MARKS = {SUBJECT: ("o", "#c97a00"), "lucene": ("s", "#2467a8"), "tantivy": ("D", "#8c959f")}
STYLE = {
    "font.size": 9.5,
    "text.color": INK,
    "xtick.color": FAINT,
    "ytick.color": INK,
    "svg.hashsalt": "stook",  # equal figures give an equal file
}


def draw(panels: list[Panel], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        down = (len(panels) + 1) // 2
        height = 1 + down * (0.9 + 0.24 * len(panels[0].rows))
        page = Figure(figsize=(10, height), layout="constrained")
        page.get_layout_engine().set(w_pad=0.15, h_pad=0.12)
        grid = page.subplots(down, 2, sharex=True, sharey=True, squeeze=False)
        for axes, panel in zip(grid.flat, panels, strict=False):
            _draw_panel(axes, panel)
        page.legend(
            *grid[0, 0].get_legend_handles_labels(),
            loc="outside upper center",
            ncols=len(MARKS),
            frameon=False,
            title="Mean time per query on one thread (further left is faster)",
            title_fontproperties={"size": 13, "weight": "bold"},
        )
        note = f"× is the faster peer's time over stook's; in a title, the geometric mean. {CAVEAT}"
        page.supxlabel(note, size=8.5, color=FAINT)
        page.savefig(path, metadata={"Date": None})


def _draw_panel(axes: Axes, panel: Panel) -> None:
    places = range(len(panel.rows))
    for place, row in enumerate(panel.rows):
        own, band = row.cells[SUBJECT].micros, AHEAD if row.ratio > 1 else BEHIND
        axes.plot([own, own * row.ratio], [place, place], color=band, linewidth=5, zorder=2)
        beside = axes.get_yaxis_transform()
        axes.text(1.13, place, f"{figure(row.ratio)}×", transform=beside, ha="right", va="center")
    for engine, (marker, colour) in MARKS.items():
        axes.scatter(
            [row.cells[engine].micros for row in panel.rows],
            places,
            s=62 if engine == SUBJECT else 32,
            marker=marker,
            color=colour,
            edgecolors="white",
            linewidths=0.6,
            label=LABELS[engine],
            zorder=4 if engine == SUBJECT else 3,
        )
    axes.set_title(f"{panel.title}: {figure(panel.ratio)}×", loc="left", size=11, weight="bold")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda us, _: f"{us:g} µs" if us < 1000 else f"{us / 1000:g} ms")
    axes.set_yticks(places, [row.name for row in panel.rows])
    axes.set_ylim(len(places) - 0.4, -0.6)
    axes.tick_params(which="both", length=0, labelbottom=True)
    axes.minorticks_off()
    axes.grid(color=GRID, zorder=0)
    axes.spines[:].set_visible(False)
