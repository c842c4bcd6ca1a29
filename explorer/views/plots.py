"""Plots of searches and of tuning. Each returns a matplotlib figure, which displays in Jupyter and has `savefig`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.planning.ranking import explore
from explorer.planning.request import Request
from explorer.planning.scaling import by_family
from explorer.tables.export import provenance
from hqcpy import RequestError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot_pareto(plans: Request | pd.DataFrame) -> Figure:
    """Plot cycles against RAM and against flash, each with its Pareto front, for a request or a frame of plans."""
    from explorer.views.figure import COLOURS, FAINT, Plot, scale

    table = explore(plans, pareto=True) if isinstance(plans, Request) else plans
    cycles = "cycles" if "cycles" in getattr(table, "columns", ()) else "predicted"
    table = _complete_rows(table, cycles, "ram", "flash")
    plot = Plot("Cycles against memory", provenance(table.attrs))
    panels = plot.panels(2, share_y=True)
    for axes, memory, label in zip(panels, ("ram", "flash"), ("RAM", "flash")):
        ordered = table.sort_values([memory, cycles])
        front = ordered[ordered[cycles] == ordered[cycles].cummin()].drop_duplicates(cycles)
        axes.plot(table[memory], table[cycles], ".", color=FAINT, label="other plans")
        axes.step(front[memory], front[cycles], "o-", where="post", ms=4, color=COLOURS[0], label="Pareto front")
        scale(axes.xaxis, f"{label}, bytes", log=True)
    scale(panels[0].yaxis, f"{table.attrs.get('kind', '')} cycles".strip(), log=True)
    panels[1].legend(loc="upper right")
    return plot


def plot_families(costs: Request | pd.DataFrame) -> Figure:
    """Plot predicted cycles against n for each family, for a request or the frame that `by_family` returns."""
    from explorer.views.figure import COLOURS, Plot, plain, scale

    table = by_family(costs) if isinstance(costs, Request) else costs
    table = _complete_rows(table, "family", "n", "predicted")
    plot = Plot("The best plan of each family", provenance(table.attrs))
    (axes,) = plot.panels()
    axes.set_prop_cycle(color=COLOURS, marker=[*"os^Dv"])
    labels = []
    for family, rows in table.sort_values("n", kind="stable").groupby("family", sort=False):
        label = plain(family)
        weights = rows["weight"].dropna().unique() if "weight" in rows else []
        if len(weights) == 1:
            label += f", weight {weights[0]}"
        labels.append(label)
        axes.plot(rows["n"], rows["predicted"], ms=4)
    scale(axes.xaxis, "ring length n", log=True)
    scale(axes.yaxis, "predicted cycles", log=True)
    axes.legend(axes.lines, labels)
    return plot


def plot_accuracy(table: pd.DataFrame) -> Figure:
    """Plot predicted against modelled cycles, and the error, for a frame such as `tune` returns."""
    from explorer.views.figure import COLOURS, FAINT, Plot, scale

    table = _complete_rows(table, "predicted", "cycles")
    kind = table.attrs.get("kind", "modelled")
    cycles = table["cycles"]
    plot = Plot(f"Predicted against {kind} cycles", provenance(table.attrs))
    comparison, errors = plot.panels(2)
    ends = [0.98 * cycles.min(), 1.02 * cycles.max()]  # The line of no error reaches just past the points.
    comparison.plot(ends, ends, color=FAINT, label="no error")
    comparison.plot(cycles, table["predicted"], "o", color=COLOURS[0], label="plans")
    comparison.legend()
    errors.plot(ends, [0, 0], color=FAINT)
    errors.plot(cycles, 100 * (table["predicted"] / cycles - 1), "o", color=COLOURS[0])
    errors.set_ylabel("error of the prediction, %")
    scale(comparison.yaxis, "predicted cycles", log=True)
    for axes in (comparison, errors):
        axes.locator_params("x", nbins=5)
        scale(axes.xaxis, f"{kind} cycles", log=True)
    return plot


def _complete_rows(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Return the rows that have a value in each of the columns. Refuse a table that has no such row."""
    missing = [name for name in columns if name not in getattr(table, "columns", ())]
    if missing:
        raise RequestError(f"this plot needs a frame with the columns {', '.join(columns)}; {missing[0]} is missing")
    complete = table.dropna(subset=list(columns))
    if complete.empty:
        raise RequestError("the table has no rows, so there is nothing to plot")
    return complete
