"""Plans: trees of rules."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from explorer.model.problem import Problem
from explorer.model.program.routines import Routine
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of

MAX_INLINE_WORDS = 8


def default_style(rule: Rule, problem: Problem) -> Style:
    short = problem.words * problem.limb.words <= MAX_INLINE_WORDS and problem.n is None
    return Style.INLINE if short and rule.inlines else Style.UNROLLED


@dataclass(frozen=True, slots=True)
class Plan:
    """A rule applied to a problem, with a child for each distinct subproblem, the longest first.

    Plans come from `explore` and `parse_plan`. They compare by value, and `str` gives text that parses back.
    """

    problem: Problem
    rule: Rule
    settings: Settings
    style: Style
    children: tuple[Plan, ...]
    _hash: int = field(init=False, compare=False)  # subplans are shared, so hashing anew would take exponential time

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.problem, self.rule, self.settings, self.style, self.children)))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type[Plan], tuple[object, ...]]:
        """A hash does not carry over to another process."""
        return Plan, (self.problem, self.rule, self.settings, self.style, self.children)

    def __str__(self) -> str:
        from explorer.model.plan_text import plan_text

        return plan_text(self)

    def __repr__(self) -> str:
        return f"<Plan for {self.problem}: {self}>"

    def _repr_html_(self) -> str:
        """Jupyter draws the tree. A plan knows no target, so `explain` is the way to other prices than these."""
        from explorer.pricing.prices import stored_prices
        from explorer.views.tree import Tree

        return Tree(self, stored_prices("m4f"), "target m4f")._repr_html_()

    @property
    def routine(self) -> Routine:
        return routine_of(self.rule, self.problem, self.settings)

    @property
    def work_words(self) -> int:
        """The workspace that this plan and all below it need."""
        need: dict[Plan, int] = {}
        for node in self.nodes():
            routine = node.routine
            need[node] = max([routine.scratch, *(routine.reserved[c.problem] + need[c] for c in node.children)])
        return need[self]

    @property
    def needs(self) -> frozenset[str]:
        """The features that a processor must have."""
        return frozenset().union(*(node.rule.needs for node in self.nodes()))

    @property
    def is_sparse(self) -> bool:
        """Whether it takes positions, and never makes a dense operand of them."""
        return all(node.problem.weight for node in self.nodes())

    def shared_by(self, publics: int) -> Plan:
        """The same plan for so many public operands, in which all work on the secret one is done once."""
        moved: dict[Plan, Plan] = {}
        for node in self.nodes():
            children = tuple(moved[child] for child in node.children)
            moved[node] = replace(node, problem=replace(node.problem, publics=publics), children=children)
        return moved[self]

    def at_weight(self, weight: int) -> Plan:
        """The same plan of a sparse problem, for another number of positions."""
        children = tuple(child.at_weight(weight) if child.problem.weight else child for child in self.children)
        return replace(self, problem=replace(self.problem, weight=weight), children=children)

    def nodes(self) -> list[Plan]:
        """The distinct subplans, each after its children, ending with this plan."""
        found: dict[Plan, None] = {}

        def visit(node: Plan) -> None:
            for child in node.children:
                if child not in found:
                    visit(child)
            found[node] = None

        visit(self)
        return list(found)

    def describe(self) -> str:
        """One sentence on this level of the plan."""
        calls = ", ".join(f"{count} of {problem}" for problem, count in self.routine.calls.items())
        inlined = f", all inlined as {self}" if self.style is Style.INLINE and calls else ""
        return f"{self.rule.name} on {self.problem}: {self.rule.summary}." + f" Products: {calls}{inlined}." * bool(
            calls
        )
