"""Pricing a user's rule like the built-in rule that it most resembles.

Each built-in rule has fitted prices, which differ a little from the general ones. If a user's rule paid the general
prices, that difference alone could make it win. At its rival's prices, it can win only by doing less.
"""

from collections.abc import Mapping
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from explorer.model.problem import Problem
from explorer.model.program.counts import count
from explorer.model.program.routines import Routine
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, recordable, routine_of
from explorer.pricing.prices import Prices, kind_of
from explorer.rules import RULES
from hqcpy.errors import RequestError

_MAX_DISTANCE = 2 / 3  # A rule that is further than this from every built-in one pays the general prices.


class Likeness(NamedTuple):
    """A built-in rule, and how far another rule's counts are from its counts: 0 if they are equal, and at most 1."""

    rule: Rule
    distance: float


@lru_cache(maxsize=64)
def with_borrowed_prices(prices: Prices, rules: tuple[Rule, ...], *, copies_only: bool = False) -> Prices:
    """Return the table with groups for those of the rules that it lacks, copied from their closest built-in rules."""
    borrowed = {}
    for rule in rules:
        closest, distance = closest_built_in(rule)
        if distance <= (0 if copies_only else _MAX_DISTANCE):
            for group, table in prices.tables.items():
                if kind_of(group) == closest.kind:
                    borrowed[group.replace(f" {closest.kind}", f" {rule.kind}")] = table
    if borrowed.keys() <= prices.tables.keys():
        return prices
    return Prices(borrowed | prices.tables, prices.target)


@lru_cache(maxsize=256)
def closest_built_in(rule: Rule) -> Likeness:
    """Return the built-in rule whose counts are closest to a rule's, on that rule's examples."""
    routines = recordable(rule)
    rivals = [rival for rival in RULES if rival.kind == rule.kind] or RULES
    return min((Likeness(rival, _distance(routines, rival)) for rival in rivals), key=lambda found: found.distance)


def _distance(routines: Mapping[Problem, Routine], rival: Rule) -> float:
    """Return the share by which the counts differ, on the problems that the rival can solve too."""
    difference = total = 0
    for problem, routine in routines.items():
        if not rival.serves(problem):
            continue
        try:
            rival_routine = routine_of(rival, problem, tuple(rival.choices(problem)[0].items()))
        except RequestError:
            continue
        own_counts, rival_counts = (count(each, Style.UNROLLED)[0] for each in (routine, rival_routine))
        difference += int(np.abs(own_counts - rival_counts).sum())
        total += int((own_counts + rival_counts).sum())
    return difference / total if total else inf
