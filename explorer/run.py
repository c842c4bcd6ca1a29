"""Running a plan in Python."""

import struct

from explorer.lower import lower
from explorer.plan import Plan
from explorer.problem import WORD_BITS, WORD_BYTES, WORD_MASK
from explorer.program.python import to_python
from hqcpy import Multiplier, RequestError


def multiplier(plan: Plan) -> Multiplier:
    """The plan as a multiplier for `hqcpy.HQC`. It runs the very code that the back ends print, word by word."""
    problem, run = plan.problem, to_python(lower(plan)[plan])
    words, result_words, work_words = problem.words, problem.result_words, plan.work_words

    def multiply(a: int, b: int, n: int) -> int:
        if problem.n not in (None, n):
            raise RequestError(f"this plan is for {problem}, not for n = {n}")
        if min(a, b) < 0 or max(a, b) >> WORD_BITS * words:
            raise RequestError(f"the operands must fit {words} words")
        operands = struct.unpack(
            f"<{2 * words}I", (a | b << WORD_BITS * words).to_bytes(2 * WORD_BYTES * words, "little")
        )
        memory = [*operands, *[WORD_MASK] * (result_words + work_words)]  # c and work start dirty, as they may in C
        run(memory, 2 * words, 0, words, 2 * words + result_words)
        return int.from_bytes(struct.pack(f"<{result_words}I", *memory[2 * words :][:result_words]), "little")

    return multiply
