"""The shape of a plan in a few words, by which tables of plans can be grouped."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from explorer.model.plan import Plan
from explorer.model.rule import Rule
from explorer.planning.selection import is_implied
from explorer.rules import FAMILIES, RULES

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("family", "top_rule", "leaf", "depth")


def shape_of(plan: Plan) -> dict[str, object]:
    """Return a plan's family, and its first rule, its leaf and its number of splits along the longest subproblems.

    >>> from explorer import parse_plan
    >>> shape_of(parse_plan("KA2(TC3(FAFFT),R16)", 17669))
    {'family': 'fafft', 'top_rule': 'KA2', 'leaf': 'FAFFT', 'depth': 2}
    """
    path = [plan]
    while path[-1].children:
        path.append(path[-1].children[0])
    names = [node.rule.name for node in path if not is_implied(node.rule)]
    family = "sparse" if plan.is_sparse else _family_of(frozenset(node.rule for node in plan.nodes()))
    return dict(zip(COLUMNS, (family, names[0], names[-1], len(names) - 1)))


def without_shape(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table as it is printed for a reader, who can see the shape of a plan in its text."""
    if not set(COLUMNS) <= set(table.columns):
        return table
    return table.drop(columns=list(COLUMNS))


@lru_cache(maxsize=1 << 10)
def _family_of(rules: frozenset[Rule]) -> str:
    """Return the first family that has these rules. A user's rule of a new kind belongs to every family."""
    kinds = {rule.kind for rule in rules} & {rule.kind for rule in RULES}
    for name, family in FAMILIES.items():
        required = {rule.kind for rule in family.required_rules}
        if kinds <= {rule.kind for rule in family.rules} and (not required or required & kinds):
            return name
    return "mixed"
