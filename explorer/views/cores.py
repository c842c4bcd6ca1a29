"""Plots of hardware cores: the front of cycles against area, and which unit is busy when."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.hardware.frames import core_schedule, explore_cores, published_cores
from explorer.hardware.request import CoreRequest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNITS = ("transfers", "sponge", "sampler", "product", "encoder", "decoder")
_PUBLISHED_MARKERS = "s^vD"
_PUBLISHED_NOTE = "Published cores do all operations of round 4.\nTheir area is Vivado's; cycles are µs times MHz."


def plot_cores(request: CoreRequest, ax: Axes | None = None) -> Figure:
    """Plot the cycles of the core's operations at its lowest level against its LUTs, beside the published cores.

    >>> plot_cores(CoreRequest(revision="2024-10-30")).axes[0].get_ylabel()
    'cycles at level 1, all operations'
    """
    from explorer.views.figure import COLOURS, FAINT, SMALL_FONT_POINTS, figure_of, panels, scale

    (axes,) = panels(ax, height=3.4)
    operations, level = list(request.spec.operations), request.spec.levels[0]
    designs = explore_cores(request, pareto=False).sort_values("lut", kind="stable")
    cycles = designs[operations].sum(axis="columns")
    on_front = (cycles == cycles.cummin()) & ~cycles.duplicated()  # A larger design must be faster, not just as fast.
    axes.plot(designs["lut"], cycles, ".", ms=3, color=FAINT)
    label = f"Our front for {request.spec.revision} (predicted, for Yosys)"
    axes.step(designs["lut"][on_front], cycles[on_front], "o-", where="post", ms=3, lw=1, color=COLOURS[0], label=label)

    published = published_cores()
    for (_, core), marker in zip(published[published["level"] == level].iterrows(), _PUBLISHED_MARKERS):
        total = sum(core[operation] for operation in operations)
        axes.plot(core["lut"], total, marker, ms=4, color=COLOURS[1], label=core["work"])

    scale(axes.xaxis, "LUTs")
    which = "all operations" if len(operations) == 3 else " + ".join(operations)
    scale(axes.yaxis, f"cycles at level {level}, {which}", log=True)
    axes.legend(
        title=_PUBLISHED_NOTE,
        title_fontsize=SMALL_FONT_POINTS,
        alignment="left",
        fontsize=SMALL_FONT_POINTS,
        loc="lower left",
        bbox_to_anchor=(-0.15, 1),
        frameon=False,
    )
    return figure_of(axes)


def plot_schedule(
    request: CoreRequest, operation: str, level: int | str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw when each unit of a core is busy during one operation, as predicted. The long tasks are named.

    >>> axes = plot_schedule(CoreRequest(), "keygen").axes[0]
    >>> [label.get_text() for label in axes.get_yticklabels()]
    ['transfers', 'sponge', 'sampler', 'product']
    """
    from explorer.views.figure import COLOURS, FONT_POINTS, SMALL_FONT_POINTS, figure_of, panels, scale

    (axes,) = panels(ax)
    table = core_schedule(request, operation, level)
    units = [unit for unit in _UNITS if unit in set(table["unit"])]
    end = table["end"].max()
    cycles_a_letter = end * 0.6 * SMALL_FONT_POINTS / (72 * axes.bbox.width / figure_of(axes).dpi)
    for row, unit in enumerate(units):
        tasks = table[table["unit"] == unit]
        colour = COLOURS[row % len(COLOURS)]
        axes.barh(row, tasks["end"] - tasks["start"], 0.7, tasks["start"], color=colour, edgecolor="white", lw=0.3)
        for task, start, stop in zip(tasks["task"], tasks["start"], tasks["end"]):
            if stop - start > len(task) * cycles_a_letter:
                axes.text(
                    (start + stop) / 2, row, task, ha="center", va="center", color="white", size=SMALL_FONT_POINTS
                )
    axes.set_yticks(range(len(units)), units, fontsize=FONT_POINTS)
    axes.set(xlim=(0, end), ylim=(len(units) - 0.5, -0.5))
    scale(axes.xaxis, "predicted cycles from the start")
    return figure_of(axes)
