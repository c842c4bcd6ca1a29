"""Running a plan in Python."""

from collections.abc import Callable, Sequence
from functools import cache

from explorer.model.lower import lower
from explorer.model.plan import Plan
from explorer.model.problem import WORD_MASK
from explorer.model.program.python import joined, split, to_python
from hqcpy import Multiplier, RequestError


def multiplier(plan: Plan) -> Multiplier:
    """The plan as a multiplier for `hqcpy.HQC`. It runs the very code that the back ends print, word by word.

    A sparse plan is made anew for each weight that it meets.
    """
    if not isinstance(plan, Plan):
        raise TypeError(f"expected a Plan, such as parse_plan(text, n) gives, not {type(plan).__name__}")
    runner_for = cache(lambda weight: runner(plan.at_weight(weight) if weight else plan))

    def multiply(a: int, b: int, n: int) -> int:
        if plan.problem.n != n:
            raise RequestError(f"this plan is for {plan.problem}, not for n = {n}")
        if plan.problem.weight and not b:
            return 0
        return runner_for(plan.problem.weight and b.bit_count())([a], b)[0]

    return multiply


def runner(plan: Plan) -> Callable[[Sequence[int], int], list[int]]:
    """A function from the public operands and the secret one to the results, for a plan of any problem."""
    problem, run, work_words = plan.problem, to_python(lower(plan)[plan]), plan.work_words
    ways, span = problem.publics, problem.limb.words

    def words_of(operand: int) -> tuple[int, ...]:
        if operand < 0 or operand >> problem.bits:
            raise RequestError(f"the operands must fit {problem.words} words")
        return split(operand, span * problem.words)

    def positions_of(operand: int) -> tuple[int, ...]:
        if operand < 0 or operand >> (problem.n or 0) or operand.bit_count() != problem.weight:
            raise RequestError(f"the secret operand must have {problem.weight} ones below bit {problem.n}")
        return tuple(i for i, bit in enumerate(reversed(f"{operand:b}")) if bit == "1")

    def products(publics: Sequence[int], secret: int) -> list[int]:
        if len(publics) != ways:
            raise RequestError(f"this plan takes {ways} public operands, not {len(publics)}")
        b = positions_of(secret) if problem.weight else words_of(secret)
        a = list(map(words_of, publics))
        memory = [*b, *(word for i in range(0, len(a[0]), span) for each in a for word in each[i : i + span])]
        c, work = len(memory), len(memory) + ways * span * problem.result_words
        memory += [WORD_MASK] * (work - c + work_words)  # c and work start dirty, as they may in C
        run(memory, c, len(b), 0, work)
        limbs = [memory[i : i + span] for i in range(c, work, span)]
        return [joined([word for limb in limbs[way::ways] for word in limb]) for way in range(ways)]

    return products
