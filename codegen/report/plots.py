"""These functions plot measurements. Each draws on `ax` or on a new figure as wide as a column, and returns that."""

from __future__ import annotations

from typing import TYPE_CHECKING

from codegen.check.measurement import Measurement
from codegen.report.frames import OURS, beside_published, profile

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS = 12  # Any further functions share one last bar.
_MAX_NAME_CHARACTERS = 22
_BAR_INCHES = 0.16
_MIN_LABELLED_SHARE = 0.1  # A part that is a smaller share of the longest bar has no room for its label.
_STAGE_COLOURS = ("#a9c9e8", "#f0b27a", "#3c9a5f", "#d9a3c7", "#6b6b6b")  # Neighbours differ in grey print too.


def plot_profile(measured: Measurement, ax: Axes | None = None, *, by: str | None = None) -> Figure:
    """Plot where the cycles go: those of a KEM's three operations by stage, and those of a product by function.

    With `by="function"`, a KEM's slowest operation is plotted by function too.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     measured = generate(Request(n=64, plan="KA2(R16)"), folder)
    >>> plot_profile(measured).axes[0].get_xlabel()
    'modelled cycles of mul'
    """
    if by is None:
        by = "stage" if getattr(measured, "breakdown", None) else "function"
    table = profile(measured, by)
    if table.index.name == "stage":
        return _plot_stages(table[list(measured.cycles)], ax)
    return _plot_functions(table, ax)


def _plot_stages(table: pd.DataFrame, ax: Axes | None) -> Figure:
    """Draw a bar for each operation, with a part for each stage."""
    from explorer.views.figure import SMALL_FONT_POINTS, figure_of, panels, scale, short

    (axes,) = panels(ax, height=1.8)
    totals = table.sum()
    starts = table.cumsum() - table
    for stage, colour in zip(table.index, _STAGE_COLOURS):
        cycles = table.loc[stage]
        bars = axes.barh(table.columns, cycles, left=starts.loc[stage], color=colour, label=stage)
        labels = [
            f"{100 * part / total:.0f}%" if part >= _MIN_LABELLED_SHARE * totals.max() else ""
            for part, total in zip(cycles, totals)
        ]
        axes.bar_label(bars, labels, label_type="center", fontsize=SMALL_FONT_POINTS)
    axes.bar_label(bars, list(map(short, totals)), padding=2, fontsize=SMALL_FONT_POINTS)
    axes.set(xlim=(0, 1.25 * totals.max()), ylim=(len(totals) - 0.5, -0.5))
    axes.grid(False)
    scale(axes.xaxis, "modelled cycles")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=SMALL_FONT_POINTS)
    return figure_of(axes)


def _plot_functions(table: pd.DataFrame, ax: Axes | None) -> Figure:
    from explorer.views.figure import COLOURS, FAINT, SMALL_FONT_POINTS, figure_of, panels, plain, scale

    cycles = table["cycles"][table["cycles"] > 0]
    bars = [(plain(_shortened(str(name))), value, COLOURS[0]) for name, value in cycles.iloc[:_MAX_BARS].items()]
    rest = cycles.iloc[_MAX_BARS:]
    if not rest.empty:
        bars.append((f"{len(rest)} more", rest.sum(), FAINT))
    names, values, colours = zip(*bars)

    (axes,) = panels(ax, height=0.6 + _BAR_INCHES * len(bars))
    drawn = axes.barh(range(len(bars)), values, color=colours, tick_label=names)
    shares = [f"{100 * value / sum(values):.1f} %" for value in values]
    axes.bar_label(drawn, shares, padding=2, fontsize=SMALL_FONT_POINTS)
    axes.set(xlim=(0, 1.3 * max(values)), ylim=(len(bars) - 0.5, -0.5))
    axes.tick_params("y", labelsize=SMALL_FONT_POINTS)
    axes.grid(False)
    scale(axes.xaxis, f"modelled cycles of {table.attrs['operation']}")
    return figure_of(axes)


def _shortened(name: str) -> str:
    if len(name) <= _MAX_NAME_CHARACTERS:
        return name
    return name[: _MAX_NAME_CHARACTERS - 1] + "…"


def plot_published(*measurements: Measurement, ax: Axes | None = None) -> Figure:
    """Plot our products and KEMs beside the published records, with a group of bars for each ring and operation.

    The bars of each group have their own scale, so each is labelled with its cycles.

    >>> import tempfile
    >>> from codegen import generate
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     measured = generate(Request(level=1, weight=2, leakage="cacheless", plan="DIRECT"), folder)
    >>> len(plot_published(measured).axes[0].patches)
    3
    """
    from explorer.views.figure import COLOURS, FAINT, SMALL_FONT_POINTS, figure_of, panels, plain, short

    table = beside_published(*measurements)
    groups = table.groupby(["n", "operation"], sort=False)
    (axes,) = panels(ax, height=0.4 + _BAR_INCHES * (len(table) + len(groups)))
    labels: list[str] = []
    headings = []
    bars_by_kind = {}
    for (n, operation), rows in groups:
        headings.append(len(labels))
        labels.append(f"{operation}, n = {n:,}")
        for row in rows.to_dict("records"):
            colour = COLOURS[0] if row["work"] == OURS else FAINT
            bar = axes.barh(len(labels), row["cycles"] / rows["cycles"].max(), color=colour)
            axes.bar_label(bar, [short(row["cycles"])], padding=2, fontsize=SMALL_FONT_POINTS)
            bars_by_kind[f"{row['kind']} cycles"] = bar[0]
            # A KEM depends on its specification, but a product only on its ring.
            detail = row["method"] if operation == "mul" else row["specification"]
            labels.append(plain(f"{row['work']}, {detail}"))

    axes.set_yticks(range(len(labels)), labels, fontsize=SMALL_FONT_POINTS)
    for position in headings:
        axes.get_yticklabels()[position].set_fontweight("bold")
    axes.set(xticks=[], xlim=(0, 1.6), ylim=(len(labels) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    legend = axes.legend(bars_by_kind.values(), list(bars_by_kind), loc="upper left", fontsize=SMALL_FONT_POINTS)
    legend.set(bbox_to_anchor=(0, 0), frame_on=False)
    return figure_of(axes)
