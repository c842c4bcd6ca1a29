"""A plan drawn as a tree, with the sizes of its levels and their shares of the predicted cycles."""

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

MOST_LINES = 28
_LONGEST_TITLE = 240
_LEAST_SHARE_TO_OPEN = 0.01
_INDENT = "·"  # stands for a space, which tabulate would strip
_ASCII = str.maketrans("├└│─… ", f"|`|-+{_INDENT}")  # a pipe on Windows cannot take box drawings


@dataclass(eq=False)
class _Branch:
    """The steps of one name that the branch above calls, whatever their lengths."""

    calls: Counter[Step]
    shown: list[_Branch] = field(default_factory=list)

    @property
    def cycles(self) -> float:
        return sum(calls * step.cycles for step, calls in self.calls.items())

    def below(self) -> list[_Branch]:
        by_name = defaultdict[str, Counter[Step]](Counter)
        for step, calls in self.calls.items():
            for callee, times in step.below.items():
                by_name[callee.name][callee] += calls * times
        return sorted(map(_Branch, by_name.values()), key=lambda branch: -branch.cycles)


class Tree:
    """`str` draws it as text, and Jupyter as a table with bars. The costliest branches are opened first."""

    def __init__(self, plan: Plan, prices: Prices, priced_for: str) -> None:
        self._top = _Branch(Counter(steps(plan, prices)[:1]))
        self._caption = (
            f"{shorten(str(plan), _LONGEST_TITLE, placeholder=' ...')}\n"
            f"For {plan.problem}: {round(self._top.cycles):,} cycles, predicted for {priced_for}."
        )
        closed, lines = [self._top], 1
        while closed:
            closed.remove(branch := max(closed, key=lambda each: each.cycles))
            below = branch.below()
            if lines + len(below) <= MOST_LINES and branch.cycles >= _LEAST_SHARE_TO_OPEN * self._top.cycles:
                branch.shown, closed, lines = below, closed + below, lines + len(below)

    def __repr__(self) -> str:
        rows = [{**row, "step": row["step"].translate(_ASCII)} for row in self.rows()]
        return for_reading(rows, self._caption, "table", "predicted").replace(_INDENT, " ")

    def _repr_html_(self) -> str:
        def line(row: Row) -> str:
            total, own = row["share_percent"], row["own_percent"]
            bar = f"linear-gradient(to right,#2a6fb0 {own:.1f}%,#a9c9e8 {own:.1f}% {total:.1f}%,#0000 {total:.1f}%)"
            figures = row["words"], f"{row['calls']:,}", f"{row['cycles']:,}", f"{total:.1f}", f"{own:.1f}"
            cell = 'style="padding:0 .6em;line-height:1.35;white-space:pre;text-align:'
            return (
                f'<tr><td {cell}left;font-family:monospace">{html.escape(row["step"])}</td>'
                + "".join(f'<td {cell}right">{figure}</td>' for figure in figures)
                + f'<td {cell}left"><div style="width:12em;height:.8em;background:{bar}"></div></td></tr>\n'
            )

        names = "words", "calls", "predicted", "share %", "own %"
        head = "".join(f'<th style="text-align:right">{name}</th>' for name in names)
        head = f'<tr><th style="text-align:left">step</th>{head}<th style="text-align:left">dark: own</th></tr>'
        return html_table(self._caption, head, "".join(map(line, self.rows())))

    def rows(self) -> list[Row]:
        """`share_percent` includes all below a line, and `own_percent` does not. A closed branch ends in a mark."""
        return list(self._rows(self._top, "", ""))

    def _rows(self, branch: _Branch, twig: str, indent: str) -> Iterator[Row]:
        first = next(iter(branch.calls))
        lengths = sorted({step.words for step in branch.calls if step.words})
        own = sum(calls * step.own_cycles for step, calls in branch.calls.items())
        yield {
            "step": twig + first.name + " …" * (not branch.shown and bool(branch.below())),
            "words": "-".join(map(str, dict.fromkeys(lengths[:1] + lengths[-1:]))),
            "calls": branch.calls.total(),
            "cycles": round(branch.cycles),
            "share_percent": 100 * branch.cycles / (self._top.cycles or 1),
            "own_percent": 100 * max(own, 0) / (self._top.cycles or 1),
        }
        for each in branch.shown:
            last = each is branch.shown[-1]
            yield from self._rows(each, indent + ("└─" if last else "├─"), indent + ("  " if last else "│ "))
