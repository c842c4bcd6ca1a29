"""Writing a plan as text that parses back to it.

A short plan is written nested, as in `TC3(KA2(R16))`. A longer one is written as a rule for each range of lengths, as
in `TC3@20-553 KA2@2-19 R16@1`.
"""

from functools import cache
from itertools import groupby

from explorer.model.plan import MAX_INLINE_WORDS, Plan, default_style
from explorer.model.plan_syntax import BY_LENGTH
from explorer.model.program.segments import Style

_MAX_NESTED_CHARACTERS = 60  # Longer nested text is hard to read, and it can grow exponentially with the depth.


def plan_text(plan: Plan) -> str:
    """Return the text of a plan."""
    plan = _first_written(plan)
    nested = _nested(plan)
    return _by_length(plan) if nested is None else nested


def _first_written(plan: Plan) -> Plan:
    """Return the plan without the implicit rules at its top that a reader of the text puts back by itself.

    An implicit rule stays if it has options, or if its child's rule could also stand in its place.
    """
    while plan.rule.implicit and _head(plan) == plan.rule.name:
        child = plan.children[0]
        if child.rule.widens or child.rule.serves(plan.problem):
            break
        plan = child
    return plan


def _head(plan: Plan) -> str:
    """Return the name of the plan's rule, with the options that differ from their defaults."""
    defaults = plan.rule.choices(plan.problem)[0]
    options = [f"{name}={value}" for name, value in plan.settings if value != defaults[name]]
    if not _has_default_style(plan):
        options.append(plan.style.value)
    if not options:
        return plan.rule.name
    return f"{plan.rule.name}[{','.join(options)}]"


def _has_default_style(plan: Plan) -> bool:
    """Return whether the text need not name the style. A level above a transform is unrolled, however short it is."""
    if plan.style is default_style(plan.rule, plan.problem):
        return True
    return plan.style is Style.UNROLLED and any(
        not node.rule.inlines and node.rule.pays_from > MAX_INLINE_WORDS for node in plan.nodes()
    )


def _with_children(plan: Plan, children: list[str]) -> str:
    """Return the head of a plan, followed by the given texts of its children. If all are equal, one is written."""
    if len(set(children)) == 1:
        children = children[:1]
    if children in ([], [BY_LENGTH]):
        return _head(plan)
    return f"{_head(plan)}({','.join(children)})"


def _nested(plan: Plan) -> str | None:
    """Return the nested text of a plan, or None if that would be too long."""

    def text_of(node: Plan) -> str | None:
        children = []
        for child in node.children:
            child_text = text_of_subplan(_first_written(child))
            if child_text is None:
                return None
            children.append(child_text)
        text = _with_children(node, children)
        return text if len(text) <= _MAX_NESTED_CHARACTERS else None

    text_of_subplan = cache(text_of)  # The plan itself is no key, since it may be hashed by its text.
    return text_of(plan)


def _by_length(plan: Plan) -> str:
    """Return the text of a plan as one clause for each rule, with the lengths that the rule is used for.

    If several subplans have the same length, the innermost gets the clause. The others are written out where they
    are used.
    """
    subplan_of_length: dict[int, Plan] = {}
    for node in plan.nodes():
        if node.problem.is_plain or node.problem.toeplitz:
            subplan_of_length.setdefault(node.problem.words, node)

    def has_clause(node: Plan) -> bool:
        return subplan_of_length.get(node.problem.words) == node

    def tree(node: Plan) -> str:
        children = map(_first_written, node.children)
        return _with_children(node, [BY_LENGTH if has_clause(child) else tree(child) for child in children])

    ranges_of_tree: dict[str, list[str]] = {}
    descending = sorted(subplan_of_length, reverse=True)
    for text, group in groupby(descending, key=lambda words: tree(subplan_of_length[words])):
        longest, *shorter = group
        ranges_of_tree.setdefault(text, []).append(f"{shorter[-1]}-{longest}" if shorter else str(longest))
    clauses = [f"{text}@{','.join(ranges)}" for text, ranges in ranges_of_tree.items()]
    if not has_clause(plan):
        clauses.insert(0, tree(plan))
    return " ".join(clauses)
