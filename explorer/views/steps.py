"""Breaking a priced plan into steps, among which its cycles, flash and workspace are shared out.

A step is the routine of a rule on one problem, or a fixed procedure that such a routine runs. Trees and explanations
are both made from steps.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from explorer.model.plan import Plan
from explorer.model.program.routines import Procedure
from explorer.model.program.segments import Style
from explorer.pricing.cost import Estimate, PricedRoutine, estimate_of, price_procedure
from explorer.pricing.prices import Prices


@dataclass(eq=False)
class Step:
    """A routine or a procedure of a plan, with its costs."""

    name: str
    words: int | None  # A procedure has no length of its own.
    cycles: float  # These are the cycles of one call, with all that it calls.
    callees: dict[Step, int] = field(default_factory=dict)  # This says how often one call of the step calls each.
    flash: int = 0  # Shared code counts for the first step that uses it, and inlined code for the step that holds it.
    work: int = 0  # The step holds so many bytes when the workspace is fullest.

    @property
    def own_cycles(self) -> float:
        """The cycles of one call, without those of its callees."""
        return self.cycles - sum(calls * callee.cycles for callee, calls in self.callees.items())


def steps(plan: Plan, prices: Prices) -> list[Step]:
    """Return a plan's steps, each before its callees. Their own cycles, flash and workspace add up to the plan's."""
    top = estimate_of(plan, prices)
    unclaimed_flash: dict[Estimate | PricedRoutine, int] = top.callees | {top: top.own_flash}
    callees_first: list[Step] = []

    @cache
    def procedure_step(procedure: Procedure, style: Style) -> Step:
        code = price_procedure(procedure, style, prices)
        flash = sum(unclaimed_flash.pop(routine, 0) for routine in (code, *code.procedures))
        step = Step(procedure_name(procedure), None, code.price.cycles, flash=flash)
        callees_first.append(step)
        return step

    @cache
    def rule_step(estimate: Estimate) -> Step:
        level = estimate.level
        callees = {}
        for procedure, calls in estimate.plan().routine.procedures.items():
            callees[procedure_step(procedure, level.style)] = calls
        for child, calls in zip(estimate.children, level.calls.values()):
            callees[rule_step(child)] = calls
        step = Step(level.rule.name, level.problem.words, estimate.cycles, callees, unclaimed_flash.pop(estimate, 0))
        callees_first.append(step)
        return step

    rule_step(top)
    for estimate, held in _workspace_at_peak(top):
        rule_step(estimate).work = held
    return callees_first[::-1]


def procedure_name(procedure: Procedure) -> str:
    """Return a procedure's name as words. Dropping the numbers at its end lets its variants be shown as one."""
    return re.sub(r"(_\d+)+$", "", procedure.name).replace("_", " ")


def _workspace_at_peak(estimate: Estimate) -> Iterator[tuple[Estimate, int]]:
    """Yield the chain of calls that is running when the workspace is fullest, each with the bytes that it holds."""
    while estimate.work > estimate.level.scratch:
        calls = zip(estimate.level.reserved, estimate.children)
        reserved, fullest_child = max(calls, key=lambda call: call[0] + call[1].work)
        yield estimate, reserved
        estimate = fullest_child
    yield estimate, estimate.work


def calls_of(ordered: list[Step]) -> Counter[Step]:
    """Return how often each step runs in one product. The steps must be in the order that `steps` returns."""
    calls = Counter(ordered[:1])
    for step in ordered:
        for callee, times in step.callees.items():
            calls[callee] += calls[step] * times
    return calls
