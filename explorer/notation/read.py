"""Turning plan text into the plan for a given problem.

The text names rules but no lengths of subproblems, so one text fits many problems. The reader walks down from the
whole problem. At each level it has the rule record its routine, which tells it the subproblems to plan next.
"""

from collections.abc import Sequence

from explorer.model.plan import MAX_INLINE_WORDS, Plan, default_style
from explorer.model.plan_syntax import BY_LENGTH, MAX_NESTING, Parser, SyntaxTree, Token
from explorer.model.problem import Problem
from explorer.model.program.routines import Routine
from explorer.model.program.scratch import calls_in
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of
from explorer.notation.holes import hole
from explorer.rules import RULES
from explorer.rules.sparse.rules import Sparse
from hqcpy.errors import RequestError, choose

MAX_ROUTINES = 1000  # A short text can stand for a huge plan. This limit refuses it before it takes long.

_OMITTED = ""  # This names the child of a rule that is written without one. It is looked up, and is never a hole.


def parse_plan(text: str, problem: Problem | int, rules: Sequence[Rule] = RULES) -> Plan:
    """Return the plan that `text` stands for on `problem`. An int stands for the ring of that length.

    >>> parse_plan("tc3(ka2(r16))", Problem.ring(3000))
    <Plan for the ring of n = 3000: TC3(KA2(R16))>
    """
    reader = _Reader(text, rules, allows_holes=False)
    if not isinstance(problem, Problem):
        problem = Problem.ring(problem)
    return reader.read(problem)


def parse_sketch(text: str, problem: Problem, rules: Sequence[Rule]) -> Plan:
    """Read a text as `parse_plan` does, but leave a hole for each `*` that no clause fills."""
    return _Reader(text, rules, allows_holes=True).read(problem)


class _Reader:
    """A parsed plan text, and the subplans that were made from it so far."""

    def __init__(self, text: str, rules: Sequence[Rule], *, allows_holes: bool) -> None:
        self._allows_holes = allows_holes
        self._parser = Parser(text)
        self._clauses = self._parser.clauses()
        self._rules = {rule.name: rule for rule in rules}
        self._plans: dict[tuple[SyntaxTree, Problem], Plan] = {}
        # A misspelt rule is an error even if no length leads to its clause.
        for clause in self._clauses:
            self._check_names(clause.tree)

    def read(self, problem: Problem) -> Plan:
        """Return the plan for the whole problem."""
        tree, lengths = self._clauses[0]
        if lengths:  # The text has no tree for the top, so the top is looked up like any other length.
            tree = SyntaxTree(Token(_OMITTED, tree.name.column))
        return self._plan(tree, problem, depth=0)

    def _check_names(self, tree: SyntaxTree) -> None:
        """Refuse a tree that names an unknown rule anywhere."""
        if tree.name.text != BY_LENGTH:
            self._rule(tree)
        for child in tree.children:
            self._check_names(child)

    def _rule(self, tree: SyntaxTree) -> Rule:
        """Return the rule that is named at the top of a tree."""
        try:
            return choose("rule", tree.name.text, self._rules)
        except RequestError as error:
            raise self._parser.error(tree.name, str(error)) from None

    def _tree_for_length(self, problem: Problem) -> SyntaxTree | None:
        """Return the tree of the first clause that lists the problem's length, if there is one."""
        for tree, ranges in self._clauses:
            if any(problem.words in lengths for lengths in ranges):
                return tree
        return None

    def _plan(self, tree: SyntaxTree, problem: Problem, depth: int) -> Plan:
        """Return the plan that a tree stands for on a problem. Each such plan is made only once."""
        if depth > MAX_NESTING:
            raise self._parser.error(tree.name, f"nested deeper than the limit of {MAX_NESTING}")
        if tree.name.text in (BY_LENGTH, _OMITTED):
            found = self._tree_for_length(problem)
            if found is None and self._allows_holes and tree.name.text == BY_LENGTH:
                return hole(problem)
            if found is None:
                message = f"no rule is given for {problem}; add a child such as (R16), or a clause"
                raise self._parser.error(tree.name, message)
            tree = found
        if (tree, problem) not in self._plans:
            if len(self._plans) >= MAX_ROUTINES:
                raise self._parser.error(tree.name, f"the plan has more than the limit of {MAX_ROUTINES} routines")
            self._plans[tree, problem] = self._new_plan(tree, problem, depth)
        return self._plans[tree, problem]

    def _new_plan(self, tree: SyntaxTree, problem: Problem, depth: int) -> Plan:
        rule = self._rule(tree)
        if isinstance(rule, Sparse) and not problem.weight:
            raise self._parser.error(tree.name, f"{rule.name} needs a --weight, and stands at the top of a plan")
        if isinstance(rule, Sparse) and not rule.serves(problem):
            raise self._parser.error(tree.name, f"{rule.name} does not apply to {problem}")
        if not rule.serves(problem):
            # The written rule becomes the child of an implicit one, such as MOD.
            rule = self._implicit_rule(rule, problem, tree.name)
            tree = SyntaxTree(tree.name, [], [tree])
        settings, style = self._options(tree, rule, problem)
        try:
            routine = routine_of(rule, problem, settings)
        except RequestError as error:
            raise self._parser.error(tree.name, str(error)) from None
        children = self._children(tree, rule, routine, depth + 1)
        if style is Style.INLINE and any(child.style is not Style.INLINE for child in children):
            # Only a whole subtree can be inlined. That is an error if the text asks for it, but not if it is a default.
            if any(name.text.lower() == Style.INLINE.value for name, _ in tree.options):
                raise self._parser.error(tree.name, f"{rule.name} on {problem} is inline, but a child is not")
            style = Style.UNROLLED
        return Plan(problem, rule, settings, style, children)

    def _implicit_rule(self, written: Rule, problem: Problem, at: Token) -> Rule:
        """Return the first implicit rule that serves a problem which the `written` rule does not serve."""
        for rule in self._rules.values():
            if rule.implicit and rule.serves(problem):
                return rule
        message = f"{written.name} does not apply to {problem}"
        narrowest = min(limb.bits for limb in written.limbs or [problem.limb])
        if narrowest > problem.limb.bits:
            message += f"; it needs a rule such as L{narrowest} above it"
        raise self._parser.error(at, message)

    def _options(self, tree: SyntaxTree, rule: Rule, problem: Problem) -> tuple[Settings, Style]:
        """Return the settings and the style that a tree gives its rule, with the defaults for all that it omits."""
        settings = dict(rule.choices(problem)[0])
        style = default_style(rule, problem)
        can_inline = style is Style.INLINE
        style_names = [choice.value for choice in Style]
        given: set[str] = set()
        for token, value in tree.options:
            name = token.text.lower()
            known_names = style_names if value is None else list(settings)
            if name not in known_names:
                known = ", ".join([*(f"{setting}=N" for setting in settings), *style_names])
                raise self._parser.error(token, f"the options of {rule.name} are {known}")
            option = "style" if value is None else name
            if option in given:
                raise self._parser.error(token, f"the {option} is given twice")
            given.add(option)
            if value is not None:
                settings[name] = value
                continue
            style = Style(name)
            if style is Style.INLINE and not can_inline:
                raise self._parser.error(
                    token,
                    f"{rule.name} on {problem} cannot be inline: at most {MAX_INLINE_WORDS} words can, and no FFT",
                )
        return tuple(settings.items()), style

    def _children(self, tree: SyntaxTree, rule: Rule, routine: Routine, depth: int) -> tuple[Plan, ...]:
        """Return a plan for each distinct subproblem of a routine.

        The text may give one child for all subproblems, one for each distinct subproblem, or one for each product.
        The longest come first. If it gives no child, all are looked up by their lengths.
        """
        subproblems = list(routine.calls)
        products = sorted(calls_in(routine.steps), key=subproblems.index)
        trees = tree.children or [SyntaxTree(Token(_OMITTED, tree.name.column))]
        if tree.children and not subproblems:
            raise self._parser.error(trees[0].name, f"{rule.name} is a leaf and takes no children")
        if len(trees) == 1:
            pairs = [(problem, trees[0]) for problem in subproblems]
        elif len(trees) == len(products):
            pairs = list(zip(products, trees))
        elif len(trees) == len(subproblems):
            pairs = list(zip(subproblems, trees))
        else:
            wanted = ", ".join(str(problem.words) for problem in subproblems)
            raise self._parser.error(tree.name, f"{rule.name} takes one child, or one for each of {wanted} words")
        children: dict[Problem, Plan] = {}
        for problem, child in pairs:
            plan = self._plan(child, problem, depth)
            if children.setdefault(problem, plan) != plan:
                raise self._parser.error(child.name, f"the products of {problem} in one {rule.name} share one plan")
        return tuple(children.values())
