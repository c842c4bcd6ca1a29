"""Dynamic programming over problems.

Each problem keeps its best plan under each of a fixed set of weightings of cycles, RAM and flash, and plans are
put together from children that won under the same weighting. A limit on RAM is then met by branch and bound. So the
fastest plan, with or without that limit, is an optimum of the model; the trade-off with flash is sampled.
"""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from math import inf, log
from typing import NamedTuple

from explorer.model.plan import default_style
from explorer.model.problem import WORD, WORD_BYTES, Problem
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, routine_of
from explorer.planning.limits import Limits
from explorer.pricing.cost import Estimate, Level, Prediction
from explorer.pricing.prices import Prices
from hqcpy import RequestError


class Weighting(NamedTuple):
    """What memory is worth, as a share of the cycles."""

    ram: float  # for as many bytes as one operand has
    flash: float  # for a KiB


_ALL_THAT_COUNTS = 1e6
_WEIGHTINGS = (
    *(Weighting(0, flash) for flash in (0, 0.0003, 0.001, 0.002, 0.004, 0.008, 0.02, 0.05, 0.2, 1, _ALL_THAT_COUNTS)),
    *(Weighting(ram, 0.0003) for ram in (0.1, 0.3, 1, 3, 10)),
    *(Weighting(ram, flash) for ram in (0.3, 2) for flash in (0.004, 0.02, 0.2)),
    Weighting(_ALL_THAT_COUNTS, 0),
)
_OUTLINE_LEVELS = 3
_SHARE_THAT_MATTERS = 0.3  # an outline ends at a level whose children, at their best, take less of its cycles
_NO_LIMITS = Limits()

Score = tuple[float, float]
"""By how much a plan's largest loop is too large, and then its weighted cost."""

Outline = tuple[str, ...]
"""The rules at the top levels of a plan, along its longest subproblems. Plans with one outline are near-clones."""


class Candidate(NamedTuple):
    outline: Outline
    prediction: Prediction


class _Goal(NamedTuple):
    problem: Problem
    needs_required_rule: bool  # whether its plan must lead to one of the marks


class _Start(NamedTuple):
    level: Level
    goals: tuple[_Goal, ...]


@lru_cache(maxsize=16)
def search(
    problem: Problem,
    rules: tuple[Rule, ...],
    prices: Prices,
    limits: Limits = _NO_LIMITS,
    required_rules: tuple[Rule, ...] = (),
) -> list[Candidate]:
    """The plans that are worth a look, the fastest first. The limits steer the search, but plans may exceed them.

    With `marks`, one of these rules is on every path from the top, except into products that are much the shorter.
    """
    with _no_garbage_collection():
        searcher = _searcher(problem, rules, prices, limits.loop or inf, required_rules)
        found = dict.fromkeys(searcher.candidates(limits.ram))
        candidates = [Candidate(searcher.outline(estimate), estimate.prediction()) for estimate in found]
    return sorted(candidates, key=lambda candidate: candidate.prediction[1:])


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The search keeps millions of small objects alive; scanning them would take a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Search:
    """A weighting is given by its number, `which`."""

    def __init__(
        self, problem: Problem, rules: Sequence[Rule], prices: Prices, max_loop: float, required_rules: Sequence[Rule]
    ) -> None:
        self._top = _Goal(problem, needs_required_rule=bool(required_rules))
        self._rules, self._prices, self._max_loop, self._required_rules = rules, prices, max_loop, required_rules
        self._widens = any(rule.widens for rule in rules) and not required_rules  # the transforms are on words
        self._levels = cache(self._find_levels)
        self._starts = cache(self._find_starts)
        self._best = cache(self._find_best)
        self._variants = cache(self._find_variants)
        self._within = cache(self._find_within)
        self._kept = cache(Estimate)  # equal plans are one object, so that flash counts them once

    def candidates(self, max_ram: int | None) -> Iterator[Estimate]:
        for which, weighting in enumerate(_WEIGHTINGS):
            yield from self._within_ram(which, max_ram) if max_ram and not weighting.ram else ()
            yield from self._every_start(self._top, which)
            yield from self._variants(self._top, which, _OUTLINE_LEVELS - (which > 0)).values()

    def outline(self, estimate: Estimate, levels: int = _OUTLINE_LEVELS) -> Outline:
        level = estimate.level
        name = " ".join([level.rule.name, *(str(value) for k, value in level.settings if k in level.rule.outlined_by)])
        own = () if level.rule.implicit else (name,)
        below = sum(calls * self._best(_Goal(child, False))[0].cycles for child, calls in level.calls.items())
        if len(own) == levels or below <= _SHARE_THAT_MATTERS * (below + level.code.price.cycles):
            return own
        return own + self.outline(estimate.children[0], levels - len(own))

    def _score(self, estimate: Estimate, which: int) -> Score:
        ram, flash = _WEIGHTINGS[which]
        memory = ram * estimate.ram / (WORD_BYTES * self._top.problem.words) + flash * estimate.flash / 1024
        excess = estimate.loop - self._max_loop
        return excess if excess > 0 else 0, log(estimate.cycles + 1) + memory

    def _find_levels(self, problem: Problem) -> list[Level]:
        """Every way to start on a problem that leads to smaller ones."""
        levels, at_the_top = [], problem.words == -(-self._top.problem.bits // problem.limb.bits)
        for rule in self._rules:
            if not rule.serves(problem) or (problem.words < rule.pays_from and rule not in self._required_rules):
                continue
            if self._widens and problem.limb == WORD and rule.limbs is None:  # it does better on wider limbs
                continue
            choices = [*rule.choices(problem), *(rule.choices_at_the_top(problem) if at_the_top else ())]
            # Looping an implicit rule saves next to nothing and would show in the text, so that is left for need.
            looped = [Style.LOOPED] * (not rule.implicit or self._max_loop < inf)
            styles = dict.fromkeys([default_style(rule, problem), Style.UNROLLED, *looped])
            for settings in dict.fromkeys(tuple(choice.items()) for choice in choices):
                try:
                    calls = routine_of(rule, problem, settings).calls
                except RequestError:
                    continue
                if all(_size(child) < _size(problem) for child in calls):
                    levels += [Level.of(problem, rule, settings, style, self._prices) for style in styles]
        return levels

    def _find_starts(self, goal: _Goal) -> list[_Start]:
        """Those of the levels whose own goals can all be met."""
        starts = []
        for level in self._levels(goal.problem):
            owing, longest = (
                goal.needs_required_rule and level.rule not in self._required_rules,
                next(iter(level.calls), goal.problem),
            )
            goals = tuple(_Goal(child, owing and 2 * child.bits >= longest.bits) for child in level.calls)
            if (goals or not owing) and all(map(self._best, goals)):
                starts.append(_Start(level, goals))
        return starts

    def _find_best(self, goal: _Goal) -> list[Estimate]:
        """The winner under each weighting; none if the rules cannot meet the goal."""
        winners: dict[int, tuple[Score, Estimate]] = {}
        for level, goals in self._starts(goal):
            tried: dict[tuple[Estimate, ...], Estimate] = {}
            for which, children in enumerate(zip(*map(self._best, goals)) if goals else [()] * len(_WEIGHTINGS)):
                if _can_join(level, children):
                    estimate = tried.get(children) or tried.setdefault(children, Estimate(level, children))
                    score = self._score(estimate, which)
                    if which not in winners or score < winners[which][0]:
                        winners[which] = score, estimate
        return [self._kept(estimate.level, estimate.children) for _, (_, estimate) in sorted(winners.items())]

    def _every_start(self, goal: _Goal, which: int) -> Iterator[Estimate]:
        """Each first written rule with each of its settings: what loses under every weighting can win under a limit."""
        for level, goals in self._starts(goal):
            best = [self._best(each)[which] for each in goals]
            leads = self._every_start(goals[0], which) if level.rule.implicit or level.rule.widens else best[:1]
            for children in [(lead, *best[1:]) for lead in leads] if goals else [()]:
                if _can_join(level, children):
                    yield self._kept(level, children)

    def _within_ram(self, which: int, max_ram: int) -> Iterator[Estimate]:
        """The workspace gets what the stack leaves, and the stack is known only afterwards."""
        budget = max_ram
        while (estimate := self._within(self._top, which, budget)) and estimate.ram > max_ram:
            budget = min(estimate.work - 1, int(max_ram - estimate.stack))
        yield from [estimate] if estimate else []

    def _find_within(self, goal: _Goal, which: int, budget: int) -> Estimate | None:
        """The winner among plans with at most `budget` bytes of workspace, by branch and bound."""
        free, leanest = self._best(goal)[which], self._best(goal)[-1]
        if free.work <= budget or leanest.work > budget:
            return free if free.work <= budget else None
        hopes = [
            (self._score(Estimate(level, tuple(self._best(each)[which] for each in goals)), which), level, goals)
            for level, goals in self._starts(goal)
            if level.scratch <= budget
        ]
        winner = leanest
        for hope, level, goals in sorted(hopes, key=lambda entry: entry[0]):
            if hope >= self._score(winner, which):
                break
            found = [self._within(each, which, budget - used) for each, used in zip(goals, level.reserved)]
            if all(found) and _can_join(level, children := tuple(filter(None, found))):
                winner = min(winner, self._kept(level, children), key=lambda estimate: self._score(estimate, which))
        return winner

    def _find_variants(self, goal: _Goal, which: int, levels: int) -> dict[Outline, Estimate]:
        """The winner for each sequence of so many rules. Shorter siblings follow the sequence where they can."""
        if not levels:
            return {(): self._best(goal)[which]}
        winners: dict[Outline, Estimate] = {}
        for level, goals in self._starts(goal):
            own = () if level.rule.implicit else (level.rule.name,)
            below = {each: self._variants(each, which, levels - len(own)) for each in goals}
            for outline in next(iter(below.values()), [()]):
                children = tuple(variants.get(outline) or self._best(each)[which] for each, variants in below.items())
                if _can_join(level, children):
                    estimate, rival = Estimate(level, children), winners.get(own + outline)
                    if rival is None or self._score(estimate, which) < self._score(rival, which):
                        winners[own + outline] = estimate
        return {outline: self._kept(winner.level, winner.children) for outline, winner in winners.items()}


_searcher = lru_cache(maxsize=2)(_Search)


def _size(problem: Problem) -> tuple[bool, int, bool, bool, int]:
    """A ring may go from words to wider limbs, which pads it. After that, limbs only get narrower."""
    as_given = problem.n is not None and problem.limb == WORD
    return as_given, problem.factor_bits, not problem.is_plain, problem.weight is not None, problem.limb.bits


def _can_join(level: Level, children: tuple[Estimate, ...]) -> bool:
    return level.style is not Style.INLINE or all(child.level.style is Style.INLINE for child in children)
