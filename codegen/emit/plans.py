"""What one product is generated from: a plan, or on x86 a plan for each path."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import NamedTuple

from explorer import Plan, Request
from explorer.model.problem import WORD_BYTES
from explorer.notation.paths import text_of_paths
from explorer.platform.chips import TARGETS

Plans = Plan | Mapping[str, Plan]

CACHE_LINE = 64
_WORK_ALIGNMENT = 8


class Cost(NamedTuple):
    """Predicted, for all paths together."""

    cycles: float  # their geometric mean
    work: int
    stack: int
    flash: int
    loop: int


def each_of(plans: Plans) -> list[Plan]:
    return [plans] if isinstance(plans, Plan) else list(dict.fromkeys(plans.values()))


def shared_by(plans: Plans, publics: int) -> Plans:
    if isinstance(plans, Plan):
        return plans.shared_by(publics)
    return {path: plan.shared_by(publics) for path, plan in plans.items()}


def plan_text(plans: Plans, target: str) -> str:
    """As `--plan` takes it."""
    return str(plans) if isinstance(plans, Plan) else text_of_paths(plans, TARGETS[target])


def work_bytes(plans: Plans, target: str) -> int:
    """What their entry needs. On x86, that includes room to align it."""
    room = (CACHE_LINE - _WORK_ALIGNMENT) * bool(TARGETS[target].paths)
    return WORD_BYTES * max(plan.work_words for plan in each_of(plans)) + room


def cost(plans: Plans, request: Request) -> Cost:
    if isinstance(plans, Plan):
        predictions = [request.predict(plans)]
    else:
        predictions = [request.by_path[path].predict(plan) for path, plan in plans.items()]
    return Cost(
        geometric_mean(each.cycles for each in predictions),
        work_bytes(plans, request.target),
        max(each.ram - WORD_BYTES * each.plan.work_words for each in predictions),
        sum({each.plan: each.flash for each in predictions}.values()),
        max(each.loop for each in predictions),
    )
