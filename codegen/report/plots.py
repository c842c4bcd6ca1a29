"""These functions plot measurements. Each returns a matplotlib figure, which shows in Jupyter and has `savefig`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from codegen.check.measurement import Measurement
from codegen.report.frames import OURS, beside_published, profile
from explorer.tables.export import provenance

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS = 14  # Any further functions share one last bar.
_PANELS_PER_ROW = 2


def plot_profile(measured: Measurement) -> Figure:
    """Plot where the cycles of a KEM's slowest operation, or of a product, go by function."""
    from explorer.views.figure import COLOURS, FAINT, Plot, plain, scale

    table = profile(measured)
    cycles = table["cycles"]
    total = int(cycles.sum())
    bars = [(plain(name), value, COLOURS[0]) for name, value in cycles.iloc[:_MAX_BARS].items()]
    rest = cycles.iloc[_MAX_BARS:]
    if not rest.empty:
        bars.append((f"{len(rest)} more", rest.sum(), FAINT))
    names, values, colours = zip(*bars)

    title = f"{table.attrs['operation']}: {total:,} cycles by function, without callees"
    plot = Plot(title, provenance(table.attrs), height=1.3 + 0.24 * len(bars))
    (axes,) = plot.panels()
    drawn = axes.barh(range(len(bars)), values, color=colours, tick_label=names)
    axes.bar_label(drawn, [f"{100 * value / total:.1f} %" for value in values], padding=3, fontsize=9)
    axes.margins(x=0.08, y=0.02)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    scale(axes.xaxis, f"{measured.kind} cycles")
    return plot


def plot_published(*measurements: Measurement) -> Figure:
    """Plot our products and KEMs beside the published records, with a panel for each ring and operation."""
    from explorer.views.figure import Plot

    table = beside_published(*measurements)
    groups = table.groupby(["n", "operation"], sort=False)
    panel_rows = math.ceil(len(groups) / _PANELS_PER_ROW)
    panel_columns = min(_PANELS_PER_ROW, len(groups))
    max_bars = groups.size().max()
    note = (
        f"{provenance(table.attrs)} Blue: {measurements[0].kind}, with no board. Grey: published, timed on a "
        "NUCLEO-L4R5ZI with both operands dense. KEMs of different specifications do different work."
    )
    plot = Plot("Cycles beside the published records", note, height=0.8 + panel_rows * (0.6 + 0.3 * max_bars))
    for index, (_, rows) in enumerate(groups, 1):
        _draw_panel(plot.add_subplot(panel_rows, panel_columns, index), rows, max_bars)
    return plot


def _draw_panel(axes: Axes, rows: pd.DataFrame, max_bars: int) -> None:
    """Draw a bar for each row. Every panel leaves room for `max_bars`, so that all bars are equally thick."""
    from explorer.views.figure import COLOURS, FAINT, plain, short

    labels = []
    for row in rows.to_dict("records"):
        label = plain(f"{row['work']}, {row['method']}")
        if row["operation"] != "mul":  # A KEM depends on its specification, but a product only on its ring.
            label += f" ({row['specification']})"
        labels.append(label)
    colours = [COLOURS[0] if work == OURS else FAINT for work in rows["work"]]

    drawn = axes.barh(range(len(rows)), rows["cycles"], color=colours, tick_label=labels)
    axes.bar_label(drawn, [short(cycles) for cycles in rows["cycles"]], padding=3, fontsize=9)
    axes.set_title(f"{rows['operation'].iloc[0]}, n = {rows['n'].iloc[0]:,}", loc="left", fontsize=10)
    axes.set(xticks=[], xlim=(0, 1.3 * rows["cycles"].max()), ylim=(max_bars - 0.5, -0.5))
    axes.tick_params(labelsize=8.5, length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
