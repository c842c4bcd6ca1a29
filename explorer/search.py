"""Dynamic programming over problems.

Each problem keeps its best plan under each of a fixed set of weightings of cycles, RAM and flash, and plans are
put together from children that won under the same weighting. The fastest plan and the one with the smallest
workspace are exact optima of the model. The trade-offs between are a good sample of the Pareto set, not all of it.
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from math import log
from typing import NamedTuple

from explorer.cost import Estimate, Level, Prediction
from explorer.plan import default_style
from explorer.prices import Prices
from explorer.problem import WORD_BYTES, Problem
from explorer.program.stretches import Style
from explorer.rules.rule import Rule, routine_of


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

Outline = tuple[str, ...]
"""The rules at the top levels of a plan, along its longest subproblems. Plans with one outline are near-clones."""


class Candidate(NamedTuple):
    outline: Outline
    prediction: Prediction


@lru_cache(maxsize=16)
def search(problem: Problem, rules: tuple[Rule, ...], prices: Prices) -> list[Candidate]:
    """The plans that are worth a look, the fastest first."""
    found = dict.fromkeys(_Search(problem, rules, prices).candidates())
    candidates = [Candidate(_outline(estimate), estimate.prediction()) for estimate in found]
    return sorted(candidates, key=lambda candidate: candidate.prediction[1:])


def _outline(estimate: Estimate, levels: int = _OUTLINE_LEVELS) -> Outline:
    rule = estimate.level.rule
    own = () if rule.implicit else (rule.name,)
    below = levels - len(own)
    return own + (_outline(estimate.children[0], below) if below and estimate.children else ())


class _Search:
    def __init__(self, problem: Problem, rules: Sequence[Rule], prices: Prices) -> None:
        self._problem, self._rules, self._prices = problem, rules, prices
        self._levels = cache(self._find_levels)
        self._best = cache(self._find_best)
        self._variants = cache(self._find_variants)
        self._kept = cache(Estimate)  # equal plans are one object, so that flash counts them once

    def candidates(self) -> Iterator[Estimate]:
        for which in range(len(_WEIGHTINGS)):
            yield from self._best(self._problem)[which : which + 1]
            yield from self._variants(self._problem, which, _OUTLINE_LEVELS - (which > 0)).values()

    def _score(self, estimate: Estimate, which: int) -> float:
        ram, flash = _WEIGHTINGS[which]
        operand_bytes = WORD_BYTES * self._problem.words
        return log(estimate.cycles + 1) + ram * estimate.ram / operand_bytes + flash * estimate.flash / 1024

    def _find_levels(self, problem: Problem) -> list[Level]:
        """Every way to start on a problem that leads to smaller ones, which can be solved in turn."""
        levels = []
        styles = [style for style in Style if style is not Style.INLINE or style is default_style(problem)]
        for rule in self._rules:
            parameters = rule.parameters(problem)
            for values in product(*parameters.values()) if rule.applies(problem) else ():
                settings = tuple(zip(parameters, values))
                calls = routine_of(rule, problem, settings).calls
                if all(child.n is None if problem.n else child.words < problem.words for child in calls):
                    tried = [default_style(problem)] if rule.implicit else styles
                    levels += [Level.of(problem, rule, settings, style, self._prices) for style in tried]
        return [level for level in levels if all(map(self._best, level.calls))]

    def _find_best(self, problem: Problem) -> list[Estimate]:
        """The winner under each weighting; none if no rule solves the problem."""
        winners: dict[int, tuple[float, Estimate]] = {}
        for level in self._levels(problem):
            tried: dict[tuple[Estimate, ...], Estimate] = {}
            lineups = zip(*map(self._best, level.calls)) if level.calls else [()] * len(_WEIGHTINGS)
            for which, children in enumerate(lineups):
                if _can_join(level, children):
                    estimate = tried.get(children) or tried.setdefault(children, Estimate(level, children))
                    score = self._score(estimate, which)
                    if which not in winners or score < winners[which][0]:
                        winners[which] = score, estimate
        return [self._kept(estimate.level, estimate.children) for _, (_, estimate) in sorted(winners.items())]

    def _find_variants(self, problem: Problem, which: int, levels: int) -> dict[Outline, Estimate]:
        """The winner for each outline of so many levels. Shorter siblings follow the outline where they can."""
        if not levels:
            return {(): self._best(problem)[which]}
        winners: dict[Outline, Estimate] = {}
        for level in self._levels(problem):
            own = () if level.rule.implicit else (level.rule.name,)
            below = {child: self._variants(child, which, levels - len(own)) for child in level.calls}
            for outline in next(iter(below.values()), [()]):
                children = tuple(variants.get(outline) or self._best(p)[which] for p, variants in below.items())
                if _can_join(level, children):
                    estimate, rival = Estimate(level, children), winners.get(own + outline)
                    if rival is None or self._score(estimate, which) < self._score(rival, which):
                        winners[own + outline] = estimate
        return {outline: self._kept(winner.level, winner.children) for outline, winner in winners.items()}


def _can_join(level: Level, children: tuple[Estimate, ...]) -> bool:
    return level.style is not Style.INLINE or all(child.level.style is Style.INLINE for child in children)
