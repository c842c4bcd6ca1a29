"""Predicting what a plan costs: cycles add up, RAM takes the peak, and flash counts a shared routine once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from explorer.plan import Plan
from explorer.prices import Prices
from explorer.problem import WORD_BYTES, Problem
from explorer.program.counts import count
from explorer.program.stretches import Style
from explorer.rules.rule import Rule, Settings, routine_of


class Prediction(NamedTuple):
    plan: Plan
    cycles: int
    ram: int  # bytes of workspace and stack
    flash: int


@dataclass(frozen=True, eq=False, slots=True)
class Level:
    """The top level of a plan, priced without its children."""

    problem: Problem
    rule: Rule
    settings: Settings
    style: Style
    calls: dict[Problem, int]
    scratch: int
    cycles: float
    flash: int
    stack: float

    @classmethod
    def of(cls, problem: Problem, rule: Rule, settings: Settings, style: Style, prices: Prices) -> Level:
        routine = routine_of(rule, problem, settings)
        cycles, flash, stack = prices(rule, style, count(routine, style))
        scratch = WORD_BYTES * routine.scratch
        return cls(problem, rule, settings, style, routine.calls, scratch, cycles, round(flash), stack)


class Estimate:
    """A priced plan. The search makes a great many, so the plan itself is built only on demand."""

    __slots__ = ("_plan", "callees", "children", "cycles", "flash", "level", "own_flash", "stack", "work")

    def __init__(self, level: Level, children: tuple[Estimate, ...]) -> None:
        self.level, self.children = level, children
        self._plan: Plan | None = None
        self.cycles: float = level.cycles
        self.own_flash: int = level.flash
        self.callees: set[Estimate] = set()
        work, stack = 0, 0.0
        for child, calls in zip(children, level.calls.values()):
            self.cycles += calls * child.cycles
            work = max(work, child.work)
            if level.style is Style.INLINE:
                self.own_flash += calls * child.flash
                stack += calls * child.stack
            else:
                self.callees.add(child)
                self.callees |= child.callees
                stack = max(stack, child.stack)
        self.work: int = level.scratch + work
        self.stack: float = level.stack + stack
        self.flash: int = self.own_flash + sum([callee.own_flash for callee in self.callees])

    @property
    def ram(self) -> float:
        return self.work + self.stack

    def plan(self) -> Plan:
        if self._plan is None:
            level, children = self.level, tuple(child.plan() for child in self.children)
            self._plan = Plan(level.problem, level.rule, level.settings, level.style, children)
        return self._plan

    def prediction(self) -> Prediction:
        return Prediction(self.plan(), round(self.cycles), round(self.ram), self.flash)


def predict(plan: Plan, prices: Prices) -> Prediction:
    estimates: dict[Plan, Estimate] = {}
    for node in plan.nodes():
        level = Level.of(node.problem, node.rule, node.settings, node.style, prices)
        estimates[node] = Estimate(level, tuple(estimates[child] for child in node.children))
    return estimates[plan].prediction()
