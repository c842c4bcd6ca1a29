"""The operations that one product runs under a plan: in total, by level of its tree, and by step.

These are the very counts that the prices multiply. They are those of the recorded program, before a back end has
spilled a register or folded a shift into another instruction.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from explorer.model.plan import Plan
from explorer.model.problem import Problem
from explorer.model.program.counts import KINDS, count
from explorer.model.program.routines import Loop, Procedure, Routine, Sort, Step, Sweep
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of
from explorer.rules.leaves import Leaf
from explorer.tables.results import results
from hqcpy.errors import RequestError, choose, quoted

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("leaves", "word_products", *KINDS)
"""Beside the kinds of operation, we count the calls of leaves, and the products of two words that those make."""

_GROUPINGS = ("total", "level", "step")
_CONTROL = "calls and loops"  # This step has what a routine does outside its passes and procedures.


def count_operations(plan: Plan, by: str = "total") -> pd.DataFrame:
    """Return how many operations of each kind one product runs, in "total", by "level" of the tree, or by "step".

    A step is a pass of a rule, such as its evaluation, or a fixed procedure, such as the butterflies. The rows of each
    table add up to the total. `leaves` counts the calls of leaves, and `word_products` the products of one word by one
    word within them.

    >>> from explorer import parse_plan
    >>> plan = parse_plan("KA2(KA2(R16))", 256)
    >>> count_operations(plan).loc["total", ["leaves", "word_products", "multiply"]].tolist()
    [9, 36, 576]
    >>> count_operations(plan, by="level")[["rule", "words", "calls"]].to_numpy().tolist()
    [['MOD', '8', 1], ['KA2', '8', 1], ['KA2', '4', 3], ['R16', '2', 9]]
    >>> steps = count_operations(plan, by="step")
    >>> steps["step"].tolist()[2:4]
    ['KA2 evaluation', 'KA2 interpolation']
    >>> steps.query("word_products > 0")[["step", "word_products"]].to_numpy().tolist()
    [['R16 word products', 36]]
    """
    if not isinstance(plan, Plan):
        raise RequestError(f"give a Plan, as from explore or parse_plan(text, n), not {quoted(plan)}")
    by = choose("grouping", by, {name: name for name in _GROUPINGS})
    facts = {"n": plan.problem.n, "weight": plan.problem.weight, "kind": "predicted"}
    if by == "total":
        return results([total_counts(plan)], **facts).set_axis(["total"])
    rows = []
    for (level, rule), calls in _levels(plan).items():
        head = {"tree_level": level, "rule": rule.name, "words": _lengths(calls), "calls": calls.total()}
        if by == "level":
            rows.append(head | _columns(_own_counts_of(calls)))
        else:
            rows += [head | {"step": name} | _columns(counts) for name, counts in _steps_of(calls).items()]
    return results(rows, **facts).set_index("tree_level")


def total_counts(plan: Plan) -> dict[str, int]:
    """Return the count for each of `COLUMNS` in one product."""
    return _columns(_total(plan))


def _columns(counts: Counter[str]) -> dict[str, int]:
    return {name: counts[name] for name in COLUMNS}


def _add(total: Counter[str], counts: Counter[str], times: int) -> None:
    for name, number in counts.items():
        total[name] += times * number


@lru_cache(maxsize=1 << 15)
def _total(plan: Plan) -> Counter[str]:
    own, calls = _top_level(plan.rule, plan.problem, plan.settings, plan.style)
    total = own.copy()
    for child, times in zip(plan.children, calls):
        _add(total, _total(child), times)
    return total


@lru_cache(maxsize=1 << 14)
def _top_level(rule: Rule, problem: Problem, settings: Settings, style: Style) -> tuple[Counter[str], tuple[int, ...]]:
    """Return the counts of a plan without those of its children, and how often it calls each child."""
    routine = routine_of(rule, problem, settings)
    return _with_procedures(routine, style) + _leaf_counts(rule, problem, routine), tuple(routine.calls.values())


def _leaf_counts(rule: Rule, problem: Problem, routine: Routine) -> Counter[str]:
    if routine.calls:
        return Counter()
    if isinstance(rule, Leaf):
        return Counter(leaves=1, word_products=problem.publics * problem.words * problem.secret_words)
    return Counter(leaves=1)


def _executed(routine: Routine, style: Style) -> Counter[str]:
    """Return the operations that a routine runs itself."""
    return +Counter(dict(zip(KINDS, count(routine, style)[0].tolist())))


def _with_procedures(routine: Routine, style: Style) -> Counter[str]:
    total = _executed(routine, style)
    for procedure, times in routine.procedures.items():
        _add(total, _procedure_counts(procedure, style), times)
    return total


@lru_cache(maxsize=1 << 12)
def _procedure_counts(procedure: Procedure, style: Style) -> Counter[str]:
    """The operations of a user's own C or assembly are not known."""
    return Counter() if procedure.foreign else _with_procedures(procedure.routine, style)


def _levels(plan: Plan) -> dict[tuple[int, Rule], Counter[Plan]]:
    """Return the subplans of each rule at each level, from the top down, with how often each of them runs there."""
    levels = defaultdict[tuple[int, Rule], Counter[Plan]](Counter)
    level, calls = 0, Counter([plan])
    while calls:
        below: Counter[Plan] = Counter()
        for node, times in calls.items():
            levels[level, node.rule][node] = times
            for child, child_times in zip(node.children, node.routine.calls.values()):
                below[child] += times * child_times
        level, calls = level + 1, below
    return levels


def _lengths(calls: Counter[Plan]) -> str:
    """Return the lengths of some subplans in words, such as 8 or 7-9."""
    lengths = [node.problem.words for node in calls]
    if min(lengths) == max(lengths):
        return str(lengths[0])
    return f"{min(lengths)}-{max(lengths)}"


def _own_counts_of(calls: Counter[Plan]) -> Counter[str]:
    total: Counter[str] = Counter()
    for node, times in calls.items():
        own, _ = _top_level(node.rule, node.problem, node.settings, node.style)
        _add(total, own, times)
    return total


def _steps_of(calls: Counter[Plan]) -> dict[str, Counter[str]]:
    """Return the own counts of some subplans, shared out among the names of their steps."""
    steps = defaultdict[str, Counter[str]](Counter)
    for node, times in calls.items():
        routine = node.routine
        for name, counts, runs in _passes(routine, routine.steps, node.style, times):
            _add(steps[name], counts, runs)
        if isinstance(node.rule, Leaf) and node.rule.main_step in steps:
            _add(steps[node.rule.main_step], _leaf_counts(node.rule, node.problem, routine), times)
        for procedure, runs in routine.procedures.items():
            # Without the numbers at the end of their names, the variants of a procedure are one step.
            name = re.sub(r"(_\d+)+$", "", procedure.name).replace("_", " ")
            _add(steps[name], _procedure_counts(procedure, node.style), times * runs)
    control = _own_counts_of(calls)
    for counts in steps.values():
        control -= counts
    return {**steps, _CONTROL: control}


def _passes(
    routine: Routine, steps: Sequence[Step], style: Style, times: int
) -> Iterator[tuple[str, Counter[str], int]]:
    """Yield the name and the counts of each sweep and sort among some steps of a routine, and how often it runs."""
    for step in steps:
        if isinstance(step, Loop):
            yield from _passes(routine, step.body, style, times * step.iterations)
        elif isinstance(step, Sweep | Sort):
            name = step.pass_.name if isinstance(step, Sweep) else "sort"
            yield name, _executed(replace(routine, steps=(step,)), style) - Counter(entry=1), times
