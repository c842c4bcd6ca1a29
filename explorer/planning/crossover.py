"""The weight at which a dense plan overtakes the sparse ones."""

from bisect import bisect_left
from dataclasses import replace
from math import inf

from explorer.model.plan import Plan
from explorer.planning.request import Request

_MOST_WEIGHT = 1 << 15


def crossover(request: Request) -> int | None:
    """The least weight at which the best dense plan, routing included, is predicted to beat every sparse one.

    Both keep the request's limits and class, and its family if that is dense. None if there is no such weight.
    """
    others = replace(request, family=None if request.family == "sparse" else request.family).candidates()
    fitting = [each.plan for _, each in others if request.limits.allow(each) and not each.plan.is_sparse]
    if not fitting:
        return None
    rivals: dict[tuple[str, ...], Plan] = {}  # the best settings depend on the weight, so one of each outline
    for outline, each in replace(request, family="sparse").candidates():
        if request.limits.allow(each) and each.plan.is_sparse:
            rivals.setdefault(outline, each.plan)

    def cycles(plan: Plan, weight: int) -> int:
        return request.predict(plan.at_weight(weight)).cycles

    def dense_wins(weight: int) -> bool:
        return cycles(fitting[0], weight) < min((cycles(plan, weight) for plan in rivals.values()), default=inf)

    most, bound = min(request.problem.n or 0, _MOST_WEIGHT), 1
    while not dense_wins(bound):
        if bound == most:
            return None
        bound = min(2 * bound, most)
    return bisect_left(range(bound), True, lo=bound // 2 + 1, key=dense_wins) if bound > 1 else 1
