"""Drawing a plan as a tree, with the sizes of its levels and their shares of the predicted cycles."""

from __future__ import annotations

import html
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import shorten

from explorer.model.plan import Plan
from explorer.pricing.prices import Prices
from explorer.tables.text import Row, for_reading, html_table
from explorer.views.steps import Step, steps

MOST_LINES = 28  # A tree of so many lines fits on a screen.
_MAX_TITLE_LENGTH = 240
_MIN_SHARE_TO_OPEN = 0.01  # A branch with a smaller share of the cycles stays closed.
_INDENT = "·"  # This stands in for a space, which tabulate would strip.
_TO_ASCII = str.maketrans("├└│─… ", f"|`|-+{_INDENT}")  # A pipe on Windows cannot take box drawings.
_CELL_STYLE = "padding:0 .6em;line-height:1.35;white-space:pre"


@dataclass(eq=False)
class _Branch:
    """A line of the tree: all steps of one name that the branch above calls, whatever their lengths."""

    calls: Counter[Step]
    shown: list[_Branch] = field(default_factory=list)  # These are its children if it is open, and none otherwise.

    @property
    def cycles(self) -> float:
        return sum(calls * step.cycles for step, calls in self.calls.items())

    def children(self) -> list[_Branch]:
        """Return a new branch for each name among the callees, the costliest first."""
        by_name = defaultdict[str, Counter[Step]](Counter)
        for step, calls in self.calls.items():
            for callee, times in step.callees.items():
                by_name[callee.name][callee] += calls * times
        return sorted(map(_Branch, by_name.values()), key=lambda branch: -branch.cycles)


class Tree:
    """A plan as a tree, which `str` draws as text and Jupyter as a table with bars."""

    def __init__(self, plan: Plan, prices: Prices, priced_for: str) -> None:
        self._top = _Branch(Counter(steps(plan, prices)[:1]))
        self._caption = (
            f"{shorten(str(plan), _MAX_TITLE_LENGTH, placeholder=' ...')}\n"
            f"For {plan.problem}: {round(self._top.cycles):,} cycles, predicted for {priced_for}."
        )
        self._open_costliest_branches()

    def _open_costliest_branches(self) -> None:
        """Open branches, the costliest first, as long as their children fit in the lines that are left."""
        closed = [self._top]
        lines = 1
        while closed:
            branch = max(closed, key=lambda branch: branch.cycles)
            closed.remove(branch)
            children = branch.children()
            if lines + len(children) <= MOST_LINES and branch.cycles >= _MIN_SHARE_TO_OPEN * self._top.cycles:
                branch.shown = children
                closed += children
                lines += len(children)

    def __repr__(self) -> str:
        rows = [{**row, "step": row["step"].translate(_TO_ASCII)} for row in self.rows()]
        return for_reading(rows, self._caption, "table", "predicted").replace(_INDENT, " ")

    def _repr_html_(self) -> str:
        names = ("words", "calls", "predicted", "share %", "own %")
        headings = "".join(f'<th style="text-align:right">{name}</th>' for name in names)
        head = f'<tr><th style="text-align:left">step</th>{headings}<th style="text-align:left">dark: own</th></tr>'
        return html_table(self._caption, head, "".join(map(_html_row, self.rows())))

    def rows(self) -> list[Row]:
        """Return a row for each line of the tree. The name of a closed branch ends in an ellipsis.

        `share_percent` includes the cycles of all that a line calls, and `own_percent` does not.
        """
        return list(self._rows(self._top, "", ""))

    def _rows(self, branch: _Branch, prefix: str, indent: str) -> Iterator[Row]:
        """Yield the rows of a branch. Its own line begins with `prefix`, and the lines below it with `indent`."""
        name = next(iter(branch.calls)).name
        if not branch.shown and branch.children():
            name += " …"
        own_cycles = sum(calls * step.own_cycles for step, calls in branch.calls.items())
        total_cycles = self._top.cycles or 1
        yield {
            "step": prefix + name,
            "words": _range_of_lengths(branch),
            "calls": branch.calls.total(),
            "cycles": round(branch.cycles),
            "share_percent": 100 * branch.cycles / total_cycles,
            "own_percent": 100 * max(own_cycles, 0) / total_cycles,
        }
        for child in branch.shown:
            if child is branch.shown[-1]:
                yield from self._rows(child, indent + "└─", indent + "  ")
            else:
                yield from self._rows(child, indent + "├─", indent + "│ ")


def _range_of_lengths(branch: _Branch) -> str:
    """Return the lengths of a branch's steps in words, such as 8 or 7-9. Procedures have none."""
    lengths = sorted({step.words for step in branch.calls if step.words})
    if not lengths:
        return ""
    if len(lengths) == 1:
        return str(lengths[0])
    return f"{lengths[0]}-{lengths[-1]}"


def _html_row(row: Row) -> str:
    """Return a line of the tree as HTML. Its bar is dark for the line's own cycles, and light for those of callees."""
    total = row["share_percent"]
    own = row["own_percent"]
    figures = (row["words"], f"{row['calls']:,}", f"{row['cycles']:,}", f"{total:.1f}", f"{own:.1f}")
    gradient = f"linear-gradient(to right,#2a6fb0 {own:.1f}%,#a9c9e8 {own:.1f}% {total:.1f}%,#0000 {total:.1f}%)"
    bar = f'<div style="width:12em;height:.8em;background:{gradient}"></div>'
    cells = [
        f'<td style="{_CELL_STYLE};text-align:left;font-family:monospace">{html.escape(row["step"])}</td>',
        *(f'<td style="{_CELL_STYLE};text-align:right">{figure}</td>' for figure in figures),
        f'<td style="{_CELL_STYLE};text-align:left">{bar}</td>',
    ]
    return f"<tr>{''.join(cells)}</tr>\n"
