"""From a plan to its text: nested while that is short, else as a rule for each range of lengths."""

from functools import cache
from itertools import groupby

from explorer.model.plan import Plan, default_style
from explorer.model.plan_syntax import BY_LENGTH

_LONGEST_NESTED = 60


def plan_text(plan: Plan) -> str:
    plan = _written(plan)
    nested = _nested(plan)
    return _by_length(plan) if nested is None else nested


def _written(plan: Plan) -> Plan:
    """Skip an implicit rule with nothing to say."""
    silent = plan.rule.implicit and _head(plan) == plan.rule.name and not plan.children[0].rule.widens
    return _written(plan.children[0]) if silent else plan


def _head(plan: Plan) -> str:
    defaults = plan.rule.choices(plan.problem)[0]
    options = [f"{name}={value}" for name, value in plan.settings if value != defaults[name]]
    options += [plan.style.value] * (plan.style is not default_style(plan.rule, plan.problem))
    return plan.rule.name + f"[{','.join(options)}]" * bool(options)


def _with_children(plan: Plan, children: list[str]) -> str:
    listed = children[:1] if len(set(children)) == 1 else children
    return _head(plan) + f"({','.join(listed)})" * (listed not in ([], [BY_LENGTH]))


def _nested(plan: Plan) -> str | None:
    @cache
    def text(node: Plan) -> str | None:
        children = [text(_written(child)) for child in node.children]
        whole = _with_children(node, [child for child in children if child])
        return whole if all(children) and len(whole) <= _LONGEST_NESTED else None

    return text(plan)


def _by_length(plan: Plan) -> str:
    """Of several subplans for one length, the innermost stands in the table and the others are written out."""
    table: dict[int, Plan] = {}
    for node in plan.nodes():
        if node.problem.is_plain:
            table.setdefault(node.problem.words, node)

    def tree(node: Plan) -> str:
        children = map(_written, node.children)
        return _with_children(node, [BY_LENGTH if table.get(c.problem.words) == c else tree(c) for c in children])

    ranges: dict[str, list[str]] = {}
    for text, group in groupby(sorted(table, reverse=True), key=lambda words: tree(table[words])):
        longest, *others = group
        ranges.setdefault(text, []).append(f"{others[-1]}-{longest}" if others else str(longest))
    clauses = [f"{text}@{','.join(lengths)}" for text, lengths in ranges.items()]
    return " ".join([tree(plan)] * (table.get(plan.problem.words) != plan) + clauses)
