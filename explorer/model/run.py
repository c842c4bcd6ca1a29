"""Running a plan in Python, on operands that are ints.

The plan is lowered as for any target, so this runs the very code that the back ends print.
"""

from collections.abc import Callable, Sequence
from functools import cache

from explorer.model.lower import lower
from explorer.model.plan import Plan
from explorer.model.problem import WORD_MASK, Limb, Problem
from explorer.model.program.python import joined, split, to_python
from hqcpy import Multiplier, RequestError


def multiplier(plan: Plan) -> Multiplier:
    """Return the plan as a multiplier for `hqcpy.HQC`. It runs the very code that the back ends print, word by word.

    A plan for a sparse problem is made anew for each weight that the multiplier meets.

    In the ring of n = 64, (x^63 + 1)(x + 1) is x^63 + x, since x^64 = 1:

    >>> from explorer import parse_plan
    >>> multiply = multiplier(parse_plan("KA2(R16)", 64))
    >>> hex(multiply(2**63 + 1, 0b11, 64))
    '0x8000000000000002'
    """
    if not isinstance(plan, Plan):
        raise TypeError(f"expected a Plan, such as parse_plan(text, n) gives, not {type(plan).__name__}")

    @cache
    def runner_for(weight: int | None) -> Callable[[Sequence[int], int], list[int]]:
        return runner(plan.at_weight(weight) if weight else plan)

    def multiply(a: int, b: int, n: int) -> int:
        if plan.problem.n != n:
            raise RequestError(f"this plan is for {plan.problem}, not for n = {n}")
        weight = b.bit_count() if plan.problem.weight else None
        if weight == 0:  # There is no problem of weight 0 to make a plan for.
            return 0
        return runner_for(weight)([a], b)[0]

    return multiply


def runner(plan: Plan) -> Callable[[Sequence[int], int], list[int]]:
    """Return a function from the public operands and the secret one to the results. It takes a plan of any problem."""
    problem = plan.problem
    run = to_python(lower(plan)[plan])
    result_words = problem.publics * problem.limb.words * problem.result_words
    work_words = plan.work_words

    def products(publics: Sequence[int], secret: int) -> list[int]:
        if len(publics) != problem.publics:
            raise RequestError(f"this plan takes {problem.publics} public operands, not {len(publics)}")
        b = _positions(secret, problem) if problem.weight else _words(secret, problem.secret_words, problem.limb)
        a = _interleaved([_words(public, problem.public_words, problem.limb) for public in publics], problem.limb.words)
        # The result and the workspace start dirty, as they may in C.
        memory = [*b, *a] + [WORD_MASK] * (result_words + work_words)
        b_start = 0
        a_start = len(b)
        c_start = a_start + len(a)
        work_start = c_start + result_words
        run(memory, c_start, a_start, b_start, work_start)
        results = _deinterleaved(memory[c_start:work_start], problem.publics, problem.limb.words)
        return [joined(words) for words in results]

    return products


def _words(operand: int, limbs: int, limb: Limb) -> tuple[int, ...]:
    """Return the words of a dense operand of so many limbs."""
    if operand < 0 or operand >> (limbs * limb.bits):
        raise RequestError(f"the operand must fit {limbs * limb.words} words")
    return split(operand, limbs * limb.words)


def _positions(operand: int, problem: Problem) -> tuple[int, ...]:
    """Return the positions of the ones of a sparse operand, in ascending order."""
    if operand < 0 or operand >> (problem.n or 0) or operand.bit_count() != problem.weight:
        raise RequestError(f"the secret operand must have {problem.weight} ones below bit {problem.n}")
    return tuple(i for i, bit in enumerate(reversed(f"{operand:b}")) if bit == "1")


def _interleaved(operands: Sequence[Sequence[int]], limb_words: int) -> list[int]:
    """Return the words of the first limb of every operand, then those of the second limb, and so on."""
    words: list[int] = []
    for start in range(0, len(operands[0]), limb_words):
        for operand in operands:
            words += operand[start : start + limb_words]
    return words


def _deinterleaved(words: Sequence[int], count: int, limb_words: int) -> list[list[int]]:
    """Return the words of each of `count` interleaved results. This is the inverse of `_interleaved`."""
    results: list[list[int]] = [[] for _ in range(count)]
    for limb, start in enumerate(range(0, len(words), limb_words)):
        results[limb % count] += words[start : start + limb_words]
    return results
