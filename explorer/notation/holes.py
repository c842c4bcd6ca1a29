"""Plans with holes, such as `TC3(TC3(*))`. Such a plan is called a sketch, and it cannot run until they are filled."""

from collections.abc import Callable, Mapping

from explorer.model.plan import Plan
from explorer.model.plan_syntax import BY_LENGTH
from explorer.model.problem import Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.segments import Style
from explorer.model.rule import Rule
from hqcpy.errors import RequestError


class _Hole(Rule):
    """The rule that stands where a sketch leaves the choice open."""

    name = BY_LENGTH
    summary = "left to the search"
    limbs = None

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        raise RequestError(f"the plan has a hole at {r.problem}")


HOLE = _Hole()


def hole(problem: Problem) -> Plan:
    """Return the sketch that leaves all of a problem open. It counts as inline, so that its parent may be."""
    return Plan(problem, HOLE, (), Style.INLINE, ())


def has_holes(plan: Plan) -> bool:
    return any(node.rule is HOLE for node in plan.nodes())


def filled(sketch: Plan, plan_for: Callable[[Problem], Plan]) -> Plan:
    """Return the sketch with a plan in each of its holes."""
    plans: dict[Plan, Plan] = {}
    for node in sketch.nodes():
        if node.rule is HOLE:
            plans[node] = plan_for(node.problem)
            continue
        children = tuple(plans[child] for child in node.children)
        style = node.style
        if style is Style.INLINE and any(child.style is not Style.INLINE for child in children):
            style = Style.UNROLLED  # Only a whole subtree can be inlined.
        plans[node] = Plan(node.problem, node.rule, node.settings, style, children)
    return plans[sketch]
