"""The weight at which a dense plan overtakes the sparse ones.

A sparse plan takes time in proportion to the weight, and a dense one hardly depends on it. So there is one crossing,
which doubling and then bisection find.
"""

from bisect import bisect_left
from dataclasses import replace
from math import inf

from explorer.model.plan import Plan
from explorer.planning.request import Request
from explorer.planning.search import Outline
from explorer.planning.space import SearchSpace

_MAX_WEIGHT = 1 << 15


def crossover(request: Request) -> int | None:
    """Return the least weight at which the best dense plan, routing included, is predicted to beat every sparse one.

    Both keep the request's limits and class, and its family if that is dense. Return None if there is no such weight.
    """
    dense_family = None if request.family == "sparse" else request.family
    dense_plan = _best_dense_plan(replace(request, family=dense_family).space)
    if not dense_plan:
        return None
    sparse_plans = _sparse_plans(replace(request, family="sparse").space)

    def cycles(plan: Plan, weight: int) -> int:
        return request.predict(plan.at_weight(weight)).cycles

    def dense_wins(weight: int) -> bool:
        return cycles(dense_plan, weight) < min((cycles(plan, weight) for plan in sparse_plans), default=inf)

    max_weight = min(request.problem.n or 0, _MAX_WEIGHT)
    bound = 1
    while not dense_wins(bound):
        if bound == max_weight:
            return None
        bound = min(2 * bound, max_weight)
    return bisect_left(range(bound), True, lo=bound // 2 + 1, key=dense_wins)


def _best_dense_plan(space: SearchSpace) -> Plan | None:
    for _, prediction in space.search():
        if space.limits.allow(prediction) and not prediction.plan.is_sparse:
            return prediction.plan
    return None


def _sparse_plans(space: SearchSpace) -> list[Plan]:
    """Return one plan of each outline, since the best settings depend on the weight."""
    plans: dict[Outline, Plan] = {}
    for outline, prediction in space.search():
        if space.limits.allow(prediction) and prediction.plan.is_sparse:
            plans.setdefault(outline, prediction.plan)
    return list(plans.values())
