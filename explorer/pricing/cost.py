"""Predicting what a plan costs: cycles add up, RAM takes the peak, and flash counts a shared routine once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from explorer.model.plan import Plan
from explorer.model.problem import WORD_BYTES, Problem
from explorer.model.program.counts import count
from explorer.model.program.routines import Procedure, Routine
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of
from explorer.pricing.prices import Price, Prices, on_limb


class Prediction(NamedTuple):
    plan: Plan
    cycles: int
    ram: int  # bytes of workspace and stack
    flash: int
    loop: int  # bytes of the largest loop


@dataclass(frozen=True, eq=False, slots=True)
class PricedRoutine:
    """A routine, priced with the procedures that it runs but without its subproblems."""

    price: Price  # in which flash is its own alone
    below: dict[PricedRoutine, int]  # each of those procedures, and theirs, with its flash


def _code(routine: Routine, kind: str, style: Style, prices: Prices) -> PricedRoutine:
    cycles, flash, stack, loop = prices(on_limb(kind, routine.limb), style, count(routine, style))
    runs = {code_of(procedure, style, prices): times for procedure, times in routine.procedures.items()}
    cycles += sum(times * code.price.cycles for code, times in runs.items())
    stack += max((code.price.stack for code in runs), default=0)
    loop = max([loop, *(code.price.loop for code in runs)])
    below = {each: each.price.flash for code in runs for each in (code, *code.below)}
    return PricedRoutine(Price(cycles, flash, stack, loop), below)


@lru_cache(maxsize=1 << 14)
def code_of(procedure: Procedure, style: Style, prices: Prices) -> PricedRoutine:
    if code := procedure.foreign:
        return PricedRoutine(Price(code.cycles, code.flash, code.stack, code.loop), {})
    return _code(procedure.routine, procedure.kind, style, prices)


@dataclass(frozen=True, eq=False, slots=True)
class Level:
    """The top level of a plan."""

    problem: Problem
    rule: Rule
    settings: Settings
    style: Style
    calls: dict[Problem, int]
    reserved: tuple[int, ...]  # bytes of workspace in use during each of those
    scratch: int
    code: PricedRoutine
    set_up: float  # cycles of a function that has this level inlined, however often

    @classmethod
    def of(cls, problem: Problem, rule: Rule, settings: Settings, style: Style, prices: Prices) -> Level:
        routine = routine_of(rule, problem, settings)
        reserved = tuple(WORD_BYTES * routine.reserved[child] for child in routine.calls)
        code = _code(routine, rule.kind, style, prices)
        set_up = prices.set_up(on_limb(rule.kind, routine.limb)) if style is Style.INLINE else 0
        return cls(problem, rule, settings, style, routine.calls, reserved, WORD_BYTES * routine.scratch, code, set_up)


class Estimate:
    """A priced plan. The search makes a great many, so the plan itself is built only on demand."""

    __slots__ = (
        "_plan",
        "callees",
        "children",
        "cycles",
        "flash",
        "level",
        "loop",
        "own_flash",
        "set_up",
        "stack",
        "work",
    )

    def __init__(self, level: Level, children: tuple[Estimate, ...]) -> None:
        self.level, self.children = level, children
        self._plan: Plan | None = None
        cycles, flash, own_stack, loop = level.code.price
        work, stack, set_up = level.scratch, 0.0, level.set_up
        callees: dict[Estimate | PricedRoutine, int] = dict(level.code.below.items())
        for child, calls, reserved in zip(children, level.calls.values(), level.reserved):
            cycles += calls * child.cycles
            work = max(work, reserved + child.work)
            if level.style is Style.INLINE:
                flash = loop = flash + calls * child.flash
                stack += calls * child.stack
                set_up = max(set_up, child.set_up)
            else:
                cycles += calls * child.set_up
                callees |= child.callees
                callees[child] = child.own_flash
                stack, loop = max(stack, child.stack), max(loop, child.loop)
        self.callees: dict[Estimate | PricedRoutine, int] = callees  # with the flash of each
        self.cycles: float = cycles
        self.set_up: float = set_up  # its caller pays that
        self.work: int = work
        self.stack: float = own_stack + stack
        self.loop: int = loop
        self.own_flash: int = flash
        self.flash: int = flash + sum(callees.values())

    @property
    def ram(self) -> float:
        return self.work + self.stack

    def plan(self) -> Plan:
        if self._plan is None:
            level, children = self.level, tuple(child.plan() for child in self.children)
            self._plan = Plan(level.problem, level.rule, level.settings, level.style, children)
        return self._plan

    def prediction(self) -> Prediction:
        return Prediction(self.plan(), round(self.cycles), round(self.ram), self.flash, self.loop)


def predict(plan: Plan, prices: Prices) -> Prediction:
    return estimate_of(plan, prices).prediction()


@lru_cache(maxsize=1 << 13)
def estimate_of(plan: Plan, prices: Prices) -> Estimate:
    level = Level.of(plan.problem, plan.rule, plan.settings, plan.style, prices)
    return Estimate(level, tuple(estimate_of(child, prices) for child in plan.children))
