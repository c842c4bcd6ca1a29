"""Where the cycles and the bytes of a plan go, and how two plans differ."""

from __future__ import annotations

import html
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from explorer.model.plan import Plan
from explorer.planning.frames import subject
from explorer.planning.ranking import explore
from explorer.planning.request import Request
from explorer.tables.export import export
from explorer.tables.results import results
from explorer.views.steps import calls_of, steps
from explorer.views.tree import Tree

if TYPE_CHECKING:
    import pandas as pd

_Parts = dict[str, Counter[str]]
_TOTAL = "(total)"
_FIGURES = ("calls", "cycles", "ram", "flash")


@dataclass(frozen=True, repr=False)
class Explanation:
    """It prints as text and displays in Jupyter. All its figures are predicted."""

    trees: tuple[Tree, ...]  # one for each plan
    parts: pd.DataFrame  # by rule or fixed step, without what it calls: cycles, RAM at the peak, and flash
    summary: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.trees), export(self.parts), *self.summary, ""])

    def _repr_html_(self) -> str:
        tables = [*(tree._repr_html_() for tree in self.trees), export(self.parts, "html")]
        return "".join([*tables, *(f"<p>{html.escape(sentence)}</p>\n" for sentence in self.summary)])


def explain(request: Request, other: Plan | str | None = None) -> Explanation:
    """The request's plan, or else the best predicted, as a tree and by its parts; and what changes with `other`.

    >>> explain(Request(n=256, plan="KA2(R16)")).parts.loc["R16", "calls"].item()
    3
    """
    plans = [request.given_plan or explore(request, top=1)["plan"].iloc[0]]
    plans += [] if other is None else [replace(request, plan=other, family=None).given_plan]
    about = subject(request)
    priced_for = f"target {request.target}" + f" with the prices {about.get('prices')}" * ("prices" in about)
    parts = [_parts(plan, request) for plan in plans]
    rows = _alone(parts[0]) if other is None else _side_by_side(*parts)
    return Explanation(
        tuple(Tree(plan, request.price_table, priced_for) for plan in plans),
        results(rows, **about, kind="predicted").set_index("part"),
        _largest(parts[0]) if other is None else (_fork(*plans), *_changes(*parts)),
    )


def _parts(plan: Plan, request: Request) -> _Parts:
    """The costliest first, then the stack and the total."""
    exact = defaultdict[str, Counter[str]](Counter)
    for step, calls in calls_of(steps(plan, request.price_table)).items():
        own = {"calls": calls, "cycles": round(calls * step.own_cycles), "ram": step.work, "flash": step.flash}
        exact[step.name].update(own)
    whole = request.predict(plan)
    return dict(sorted(exact.items(), key=lambda item: -item[1]["cycles"])) | {
        "(stack)": Counter(ram=whole.ram - sum(part["ram"] for part in exact.values())),
        _TOTAL: Counter(cycles=whole.cycles, ram=whole.ram, flash=whole.flash),
    }


def _share(parts: _Parts, name: str, figure: str) -> float:
    return 100 * parts[name][figure] / (parts[_TOTAL][figure] or 1)


def _alone(parts: _Parts) -> list[dict[str, object]]:
    return [
        {"part": name, "calls": part.get("calls"), "cycles": part.get("cycles")}
        | {"share_percent": round(_share(parts, name, "cycles"), 1) if "cycles" in part else None}
        | {"ram": part["ram"], "flash": part.get("flash")}
        for name, part in parts.items()
    ]


def _side_by_side(first: _Parts, second: _Parts) -> list[dict[str, object]]:
    """The figures of the first plan, each with its change in the second."""
    rows: list[dict[str, object]] = []
    for name in sorted(first | second, key=lambda name: name.startswith("(")):
        old, new = first.get(name, Counter()), second.get(name, Counter())
        rows.append({"part": name})
        for figure in _FIGURES:
            pair = (old[figure], new[figure] - old[figure]) if figure in old or figure in new else (None, None)
            rows[-1] |= zip((figure, f"{figure}_change"), pair)
    return rows


def _largest(parts: _Parts) -> tuple[str, ...]:
    def most(figure: str) -> str:
        name = max((name for name in parts if name != _TOTAL), key=lambda name: parts[name][figure])
        return f"{name.strip('()')} ({_share(parts, name, figure):.0f} %)"

    return (
        f"The most cycles go to {most('cycles')}, RAM to {most('ram')} and flash to {most('flash')}.",
        "RAM is in bytes at its peak. Shared code counts once, and inlined code for the step that holds it.",
    )


def _fork(first: Plan, second: Plan) -> str:
    def head(plan: Plan) -> str:
        return f"{plan.rule.name}[{','.join([*(f'{k}={v}' for k, v in plan.settings), plan.style.value])}]"

    if first == second:
        return "The plans are the same."
    while head(first) == head(second):
        first, second = next(pair for pair in zip(first.children, second.children) if pair[0] != pair[1])
    return f"The plans part at {first.problem}: {head(first)} against {head(second)}."


def _changes(first: _Parts, second: _Parts) -> tuple[str, ...]:
    def change(name: str, figure: str) -> int:
        return second.get(name, Counter())[figure] - first.get(name, Counter())[figure]

    def sentence(figure: str, label: str) -> str:
        total = change(_TOTAL, figure)
        cause = max((name for name in first | second if name != _TOTAL), key=lambda name: total * change(name, figure))
        share = f"{100 * abs(total) / (first[_TOTAL][figure] or 1):.1f} % {'more' if total > 0 else 'less'}"
        return f"The second takes {share} {label}; {cause.strip('()')} changes most ({change(cause, figure):+,})."

    labels = {"cycles": "time", "ram": "RAM", "flash": "flash"}
    return tuple(sentence(figure, label) for figure, label in labels.items() if change(_TOTAL, figure))
