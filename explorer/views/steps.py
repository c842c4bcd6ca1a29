"""A priced plan as steps: the routines of its rules, and the fixed procedures that those run."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from explorer.model.plan import Plan
from explorer.model.program.routines import Procedure
from explorer.model.program.segments import Style
from explorer.pricing.cost import Estimate, PricedRoutine, code_of, estimate_of
from explorer.pricing.prices import Prices


@dataclass(eq=False)
class Step:
    name: str
    words: int | None  # a procedure has no length of its own
    cycles: float  # of one call, with all below it
    below: dict[Step, int] = field(default_factory=dict)  # how often one call calls each
    flash: int = 0  # code that steps share counts for the first of them, and inlined code for the step it is in
    work: int = 0  # bytes that it holds when the workspace is fullest

    @property
    def own_cycles(self) -> float:
        return self.cycles - sum(calls * step.cycles for step, calls in self.below.items())


def steps(plan: Plan, prices: Prices) -> list[Step]:
    """Each before those that it calls. Their own cycles, flash and workspace add up to the plan's."""
    top = estimate_of(plan, prices)
    unclaimed: dict[Estimate | PricedRoutine, int] = top.callees | {top: top.own_flash}
    found: list[Step] = []

    @cache
    def of_procedure(procedure: Procedure, style: Style) -> Step:
        code = code_of(procedure, style, prices)
        name = re.sub(r"(_\d+)+$", "", procedure.name).replace("_", " ")
        flash = sum(unclaimed.pop(each, 0) for each in (code, *code.below))
        found.append(Step(name, None, code.price.cycles, flash=flash))
        return found[-1]

    @cache
    def of_rule(estimate: Estimate) -> Step:
        node, level = estimate.plan(), estimate.level
        below = {of_procedure(procedure, level.style): runs for procedure, runs in node.routine.procedures.items()}
        below |= zip(map(of_rule, estimate.children), level.calls.values())
        found.append(Step(node.rule.name, node.problem.words, estimate.cycles, below, unclaimed.pop(estimate, 0)))
        return found[-1]

    of_rule(fullest := top)
    while fullest.work > fullest.level.scratch:
        held = zip(fullest.level.reserved, fullest.children)
        of_rule(fullest).work, fullest = max(held, key=lambda each: each[0] + each[1].work)
    of_rule(fullest).work = fullest.work
    return found[::-1]


def calls_of(ordered: list[Step]) -> Counter[Step]:
    """How often each step runs in one product."""
    calls = Counter(ordered[:1])
    for step in ordered:
        calls.update({callee: calls[step] * times for callee, times in step.below.items()})
    return calls
