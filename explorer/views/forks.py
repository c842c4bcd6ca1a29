"""Finding the forks of two plans, which are the places where they choose differently, and what each costs.

The change of cycles is shared out among the forks exactly. If both sides of a fork still solve a subproblem, what they
do differently there counts for the forks below. So a trifle near the root does not hide a cause further down.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

from explorer.model.plan import Plan
from explorer.model.program.segments import Style
from explorer.pricing.cost import estimate_of
from explorer.pricing.prices import Prices


class Fork(NamedTuple):
    """One difference of choice, at all the lengths where it is made. `first` and `second` are where it matters most."""

    first: Plan
    second: Plan
    lengths: int  # The same choice differs on so many problems.
    calls: int  # One product comes to this fork so often.
    change: float  # The second plan takes so many more cycles because of it.


def forks(first: Plan, second: Plan, prices: Prices) -> list[Fork]:
    """Return the forks of two plans for one problem, from the one that adds most to the change of cycles."""

    def cycles(plan: Plan, caller: Plan | None) -> float:
        estimate = estimate_of(plan, prices)
        if caller is None or caller.style is Style.INLINE:
            return estimate.cycles
        return estimate.cycles + estimate.set_up

    calls = Counter[tuple[Plan, Plan]]()
    changes = defaultdict[tuple[Plan, Plan], float](float)
    total = changes[first, second] = cycles(second, None) - cycles(first, None)
    level = Counter([(first, second)])
    while level:
        calls += level
        above, level = level, Counter()
        for (old, new), times in above.items():
            for old_child, new_child, shared_calls in _shared_subproblems(old, new):
                change = times * shared_calls * (cycles(new_child, new) - cycles(old_child, old))
                changes[old, new] -= change
                changes[old_child, new_child] += change
                level[old_child, new_child] += times * shared_calls

    by_difference = defaultdict[tuple[str, ...], list[tuple[Plan, Plan]]](list)
    for pair in calls:
        if difference := _difference(*pair):
            by_difference[difference].append(pair)
    found = []
    for pairs in by_difference.values():
        old, new = max(pairs, key=lambda pair: abs(changes[pair]))
        lengths = len({plan.problem for plan, _ in pairs})
        found.append(Fork(old, new, lengths, sum(calls[pair] for pair in pairs), sum(changes[pair] for pair in pairs)))
    return sorted(found, key=lambda fork: fork.change, reverse=total >= 0)


def _shared_subproblems(first: Plan, second: Plan) -> list[tuple[Plan, Plan, int]]:
    """Return the pairs of children that solve one problem differently, each with the calls that both plans make."""
    others = {child.problem: child for child in second.children}
    return [
        (child, others[child.problem], min(first.routine.calls[child.problem], second.routine.calls[child.problem]))
        for child in first.children
        if others.get(child.problem, child) != child
    ]


def _difference(first: Plan, second: Plan) -> tuple[str, ...]:
    """Return the names of what differs at the top of two plans, whatever their length. It is empty if nothing does."""
    rules = (first.rule.name, second.rule.name)
    if first.rule != second.rule:
        return rules
    options = [name for (name, old), (_, new) in zip(first.settings, second.settings) if old != new]
    if first.style is not second.style:
        options += [first.style.value, second.style.value]
    return (*rules, *options) if options else ()


def choice(plan: Plan) -> str:
    """Return a plan's first rule with all its settings and its style, such as KA2[cut=4,inline]."""
    options = [f"{name}={value}" for name, value in plan.settings]
    options.append(plan.style.value)
    return f"{plan.rule.name}[{','.join(options)}]"
