"""Running a plan in Python."""

import struct
from collections.abc import Callable, Sequence
from itertools import chain

from explorer.lower import lower
from explorer.plan import Plan
from explorer.problem import WORD_BITS, WORD_BYTES, WORD_MASK
from explorer.program.python import to_python
from hqcpy import Multiplier, RequestError


def multiplier(plan: Plan) -> Multiplier:
    """The plan as a multiplier for `hqcpy.HQC`. It runs the very code that the back ends print, word by word."""
    if not isinstance(plan, Plan):
        raise TypeError(f"expected a Plan, such as parse_plan(text, n) gives, not {type(plan).__name__}")
    run = runner(plan)

    def multiply(a: int, b: int, n: int) -> int:
        if plan.problem.n != n:
            raise RequestError(f"this plan is for {plan.problem}, not for n = {n}")
        return run([a], b)[0]

    return multiply


def runner(plan: Plan) -> Callable[[Sequence[int], int], list[int]]:
    """A function from the public operands and the secret one to the results, for a plan of any problem."""
    problem, run, work_words = plan.problem, to_python(lower(plan)[plan]), plan.work_words
    ways = problem.publics

    def words_of(operand: int) -> tuple[int, ...]:
        if operand < 0 or operand >> WORD_BITS * problem.words:
            raise RequestError(f"the operands must fit {problem.words} words")
        return struct.unpack(f"<{problem.words}I", operand.to_bytes(WORD_BYTES * problem.words, "little"))

    def products(publics: Sequence[int], secret: int) -> list[int]:
        if len(publics) != ways:
            raise RequestError(f"this plan takes {ways} public operands, not {len(publics)}")
        memory = [*words_of(secret), *chain(*zip(*map(words_of, publics)))]
        c, work = len(memory), len(memory) + ways * problem.result_words
        memory += [WORD_MASK] * (work - c + work_words)  # c and work start dirty, as they may in C
        run(memory, c, problem.words, 0, work)
        results = [memory[c + way : work : ways] for way in range(ways)]
        return [int.from_bytes(struct.pack(f"<{len(words)}I", *words), "little") for words in results]

    return products
