"""From text and a problem to a plan."""

from collections.abc import Sequence

from explorer.model.plan import MAX_INLINE_WORDS, Plan, default_style
from explorer.model.plan_syntax import BY_LENGTH, MAX_NESTING, Parser, SyntaxTree, Token
from explorer.model.problem import Problem
from explorer.model.program.routines import Routine
from explorer.model.program.scratch import calls_in
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, Settings, routine_of
from explorer.rules import RULES
from explorer.rules.sparse.rules import Sparse
from hqcpy.errors import RequestError, choose

MAX_ROUTINES = 1000


def parse_plan(text: str, problem: Problem | int, rules: Sequence[Rule] = RULES) -> Plan:
    """The plan that `text` stands for on `problem`, or in the ring of that length.

    >>> parse_plan("tc3(ka2(r16))", Problem.ring(3000))
    <Plan for the ring of n = 3000: TC3(KA2(R16))>
    """
    return _Reader(text, rules).whole(problem if isinstance(problem, Problem) else Problem.ring(problem))


class _Reader:
    def __init__(self, text: str, rules: Sequence[Rule]) -> None:
        self._parser = Parser(text)
        self._clauses = self._parser.clauses()
        self._rules = {rule.name: rule for rule in rules}
        self._plans: dict[tuple[SyntaxTree, Problem], Plan] = {}
        for clause in self._clauses:  # a misspelt rule is an error even if no length leads to it
            self._check_names(clause.tree)

    def whole(self, problem: Problem) -> Plan:
        tree, lengths = self._clauses[0]
        return self._plan(self._by_length(problem, tree.name) if lengths else tree, problem, depth=0)

    def _check_names(self, tree: SyntaxTree) -> None:
        if tree.name.text != BY_LENGTH:
            self._rule(tree)
        for child in tree.children:
            self._check_names(child)

    def _rule(self, tree: SyntaxTree) -> Rule:
        try:
            return choose("rule", tree.name.text, self._rules)
        except RequestError as error:
            raise self._parser.error(tree.name, str(error)) from None

    def _by_length(self, problem: Problem, at: Token) -> SyntaxTree:
        for tree, lengths in self._clauses:
            if any(problem.words in each for each in lengths):
                return tree
        raise self._parser.error(at, f"no rule is given for {problem}; add a child such as (R16), or a clause")

    def _plan(self, tree: SyntaxTree, problem: Problem, depth: int) -> Plan:
        if depth > MAX_NESTING:
            raise self._parser.error(tree.name, f"nested deeper than the limit of {MAX_NESTING}")
        if tree.name.text == BY_LENGTH:
            tree = self._by_length(problem, tree.name)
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
            rule = next((each for each in self._rules.values() if each.implicit and each.serves(problem)), rule)
            if not rule.serves(problem):
                bits = min(limb.bits for limb in rule.limbs or [problem.limb])
                hint = f"; it needs a rule such as L{bits} above it" * (bits > problem.limb.bits)
                raise self._parser.error(tree.name, f"{rule.name} does not apply to {problem}{hint}")
            tree = SyntaxTree(tree.name, [], [tree])
        settings, style = self._options(tree, rule, problem)
        try:
            routine = routine_of(rule, problem, settings)
        except RequestError as error:
            raise self._parser.error(tree.name, str(error)) from None
        children = self._children(tree, rule, routine, depth + 1)
        if style is Style.INLINE and any(child.style is not Style.INLINE for child in children):
            if any(name.text.lower() == Style.INLINE.value for name, _ in tree.options):
                raise self._parser.error(tree.name, f"{rule.name} on {problem} is inline, but a child is not")
            style = Style.UNROLLED
        return Plan(problem, rule, settings, style, children)

    def _options(self, tree: SyntaxTree, rule: Rule, problem: Problem) -> tuple[Settings, Style]:
        settings = dict(rule.choices(problem)[0])
        styles, style, given = {each.value: each for each in Style}, default_style(rule, problem), set()
        for token, value in tree.options:
            name = token.text.lower()
            if name not in (styles if value is None else settings):
                known = ", ".join([*(f"{each}=N" for each in settings), *styles])
                raise self._parser.error(token, f"the options of {rule.name} are {known}")
            if (slot := "style" if value is None else name) in given:
                raise self._parser.error(token, f"the {slot} is given twice")
            given.add(slot)
            if value is not None:
                settings[name] = value
            elif (style := styles[name]) is Style.INLINE and default_style(rule, problem) is not Style.INLINE:
                raise self._parser.error(
                    token,
                    f"{rule.name} on {problem} cannot be inline: at most {MAX_INLINE_WORDS} words can, and no FFT",
                )
        return tuple(settings.items()), style

    def _children(self, tree: SyntaxTree, rule: Rule, routine: Routine, depth: int) -> tuple[Plan, ...]:
        """One tree serves all subproblems, or there is one for each length, or for each product, longest first."""
        lengths, products = list(routine.calls), sorted(calls_in(routine.steps), key=list(routine.calls).index)
        trees = tree.children or [SyntaxTree(Token(BY_LENGTH, tree.name.column))]
        if tree.children and not lengths:
            raise self._parser.error(trees[0].name, f"{rule.name} is a leaf and takes no children")
        if len(trees) not in (1, len(lengths), len(products)):
            wanted = ", ".join(str(problem.words) for problem in lengths)
            raise self._parser.error(tree.name, f"{rule.name} takes one child, or one for each of {wanted} words")
        children: dict[Problem, Plan] = {}
        for problem, child in zip(products if len(trees) == len(products) else lengths, trees * len(lengths)):
            plan = self._plan(child, problem, depth)
            if children.setdefault(problem, plan) != plan:
                raise self._parser.error(child.name, f"the products of {problem} in one {rule.name} share one plan")
        return tuple(children.values())
