"""Plans: immutable trees of rules.

The plan `TC3(KA2(R16))` splits a product by Toom-3, splits each of the resulting products by Karatsuba, and finishes
with the radix-16 leaf. The search ranks plans, and the code generator lowers one.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import total_ordering

from explorer.model.problem import Problem
from explorer.model.program.routines import Routine
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of

MAX_INLINE_WORDS = 8
"""Only products of up to this many words can be inlined, since inlined code grows with every word product."""


def default_style(rule: Rule, problem: Problem) -> Style:
    """Return the style that a rule has on a problem unless the plan names another."""
    short = problem.words * problem.limb.words <= MAX_INLINE_WORDS and problem.n is None
    return Style.INLINE if short and rule.inlines else Style.UNROLLED


@total_ordering
@dataclass(frozen=True, slots=True, eq=False)
class Plan:
    """A rule applied to a problem, with a child for each distinct subproblem. The longest comes first.

    Plans come from `explore` and `parse_plan`. They compare by value, and `str` gives text that parses back. They sort
    by that text, and a plan for a ring also equals it, so that a table of plans matches one that was read from a file.

    >>> from explorer import parse_plan
    >>> plan = parse_plan("tc3( r16 )", 3000)
    >>> plan == "TC3(R16)", [node.rule.name for node in plan.nodes()][-2:]
    (True, ['TC3', 'MOD'])
    """

    problem: Problem
    rule: Rule
    settings: Settings
    style: Style
    children: tuple[Plan, ...]
    _hash: int = field(init=False)  # Subplans are shared, so hashing anew takes exponential time.
    _text: str = field(init=False, default="")  # This is filled in when it is first needed.

    def __post_init__(self) -> None:
        below = [child._hash for child in self.children]
        object.__setattr__(self, "_hash", hash((self.problem, self.rule, self.settings, self.style, *below)))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Plan):
            return self._hash == other._hash and self._fields() == other._fields()
        if isinstance(other, str) and self.problem.n:
            return str(self) == other
        return NotImplemented

    def __hash__(self) -> int:
        """The subplans below a ring are too many to write out, which is why they do not equal their text."""
        return hash(str(self)) if self.problem.n else self._hash

    def __lt__(self, other: object) -> bool:
        if not isinstance(other, Plan | str):
            return NotImplemented
        return str(self) < str(other)

    def _fields(self) -> tuple[object, ...]:
        return self.problem, self.rule, self.settings, self.style, self.children

    def __reduce__(self) -> tuple[type[Plan], tuple[object, ...]]:
        """Pickle the plan without its stored hash, which would be wrong in another process."""
        return Plan, self._fields()

    def __str__(self) -> str:
        # This import is late because `plan_text` builds on this module, which needs it only for display.
        from explorer.model.plan_text import plan_text

        if not self._text:
            object.__setattr__(self, "_text", plan_text(self))
        return self._text

    def __repr__(self) -> str:
        return f"<Plan for {self.problem}: {self}>"

    def _repr_html_(self) -> str:
        """Return the tree that Jupyter draws.

        A plan knows no target, so the tree shows the prices of target m4f. `explain` takes any others.
        """
        # These imports are late because pricing and the views build on this module, which needs them only for display.
        from explorer.pricing.prices import stored_prices
        from explorer.views.tree import Tree

        return Tree(self, stored_prices("m4f"), "target m4f")._repr_html_()

    @property
    def routine(self) -> Routine:
        """The routine that the rule at the top of this plan records."""
        return routine_of(self.rule, self.problem, self.settings)

    @property
    def work_words(self) -> int:
        """The words of workspace that this plan needs, with all its subplans."""
        words: dict[Plan, int] = {}
        for node in self.nodes():
            routine = node.routine
            during_calls = [routine.reserved[child.problem] + words[child] for child in node.children]
            words[node] = max([routine.scratch, *during_calls])
        return words[self]

    @property
    def needs(self) -> frozenset[str]:
        """The features that a chip must have to run this plan."""
        return frozenset().union(*(node.rule.needs for node in self.nodes()))

    @property
    def is_sparse(self) -> bool:
        """Whether the plan takes the secret operand as positions, and never makes a dense operand of them."""
        return all(node.problem.weight for node in self.nodes())

    def shared_by(self, publics: int) -> Plan:
        """Return the same plan for `publics` public operands. It does all work on the secret operand only once."""
        shared: dict[Plan, Plan] = {}
        for node in self.nodes():
            children = tuple(shared[child] for child in node.children)
            shared[node] = replace(node, problem=replace(node.problem, publics=publics), children=children)
        return shared[self]

    def at_weight(self, weight: int) -> Plan:
        """Return the same plan for another number of positions. The plan's problem must have a weight."""
        children = tuple(child.at_weight(weight) if child.problem.weight else child for child in self.children)
        return replace(self, problem=replace(self.problem, weight=weight), children=children)

    def nodes(self) -> list[Plan]:
        """Return the distinct subplans, each after its children. This plan comes last."""
        found: dict[Plan, None] = {}

        def visit(node: Plan) -> None:
            for child in node.children:
                if child not in found:
                    visit(child)
                    found[child] = None

        visit(self)
        return [*found, self]

    def describe(self) -> str:
        """Return a short description of the top level of the plan: its rule, and the products that it leads to."""
        description = f"{self.rule.name} on {self.problem}: {self.rule.summary}."
        if not self.routine.calls:
            return description
        products = ", ".join(f"{count} of {problem}" for problem, count in self.routine.calls.items())
        if self.style is Style.INLINE:
            products += f", all inlined as {self}"
        return f"{description} Products: {products}."
