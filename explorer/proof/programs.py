"""Proofs and tests on the code that a rule records, at the lengths of its examples."""

import random
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

from explorer.model.lower import Part, lower
from explorer.model.plan import Plan
from explorer.model.problem import LANE, WORD_BITS, Problem
from explorer.model.program.python import to_python
from explorer.model.program.routines import Procedure
from explorer.model.program.segments import Style
from explorer.model.rule import Rule, recordable
from explorer.model.run import runner
from explorer.notation.read import parse_plan
from explorer.proof.bits import Algebra, NotBitLogic, SymbolicWord, bits_of, joined, split
from explorer.rules import RULES
from explorer.rules.lanes import InLanes
from explorer.rules.swapped import Swapped
from hqcpy.errors import CheckFailed

_LONGEST_PROVED = 256  # bits
_TRIALS = 12
_SCRATCH = "scratch"  # the name of an argument in which a step may leave anything


def test(rule: Rule) -> str:
    """On extreme and random operands. Says how many."""
    rng, problems = random.Random(0), recordable(rule)
    for problem in problems:
        bits = problem.n or problem.bits
        dense = [1, (1 << bits) - 1, 1 << bits - 1, *(rng.getrandbits(bits) for _ in range(_TRIALS - 3))]
        sparse = [sum(1 << i for i in rng.sample(range(bits), problem.weight or 0)) for _ in dense]
        _compare(_plan(rule, problem, "R16"), list(zip(dense, sparse if problem.weight else dense[:3] + dense[:2:-1])))
    return f"{_TRIALS * len(problems)} tests"


def prove(rule: Rule) -> str | None:
    """Run it on symbolic operands, with its subproblems solved bit by bit. Says where it holds."""
    problems = [each for each in recordable(rule) if each.bits <= _LONGEST_PROVED and not each.weight]
    with suppress(NotBitLogic):
        for problem in problems:
            _prove_on(_plan(rule, problem, "BIT"))
        test(rule)
        return f"on {', '.join(map(str, problems))}" if problems else None
    return None


def prove_steps(rule: Swapped) -> str | None:
    """Each swapped step must do what the one that it replaces does."""
    old_steps = dict.fromkeys(step for routine in recordable(rule.original).values() for step in routine.procedures)
    pairs = [(old, rule.substitute(old)) for old in old_steps if rule.substitute(old) is not old]
    with suppress(NotBitLogic):
        for old, new in pairs:
            _prove_equal(old, new, f"the step {old.name} of {rule.name} differs from that of {rule.original.name}")
        test(rule)
        return f"it equals {rule.original.name} in {', '.join(dict.fromkeys(old.name for old, _ in pairs))}"
    return None


def _plan(rule: Rule, problem: Problem, leaf: str) -> Plan:
    """Vector limbs have a leaf of their own, which takes short operands alone."""
    finish = f"{leaf}[looped]@1-999999"
    if problem.limb.bits >= LANE.bits:
        finish = f"KA2@2-999999 {'VCLMUL' if problem.in_lanes or isinstance(rule, InLanes) else 'CLMUL'}@1"
    return parse_plan(f"{rule.name} {finish}", problem, [*RULES, rule])


def _compare(plan: Plan, operands: Sequence[tuple[int, int]]) -> None:
    run = runner(plan)
    for a, b in operands:
        if (got := run([a], b)[0]) != (right := plan.problem.solution(a, b)):
            case = f"a = {_hex(a)} and b = {_hex(b)} give {_hex(got)}, not {_hex(right)}"
            raise CheckFailed(f"{plan.rule.name} is wrong on {plan.problem}: {case}")


def _hex(value: int) -> str:
    text = f"{value:#x}"
    return text if len(text) <= 70 else f"{text[:34]}...{text[-32:]}"


def _run(part: Part, buffers: Sequence[Sequence[SymbolicWord]]) -> list[list[int]]:
    """The bits of each buffer afterwards."""
    memory: list[Any] = [word for buffer in buffers for word in buffer]
    starts = [0, *accumulate(map(len, buffers))]
    to_python(lower(part)[part], joined=joined, split=split)(memory, *starts[:-1])
    padded = [(bits_of(word) + [0] * WORD_BITS)[:WORD_BITS] for word in memory]
    return [[bit for word in padded[start:end] for bit in word] for start, end in pairwise(starts)]


def _prove_on(plan: Plan) -> None:
    problem, algebra = plan.problem, Algebra()
    bits, stride = problem.n or problem.bits, problem.bits
    a, b = ([algebra.word(min(WORD_BITS, bits - i)) for i in range(0, stride, WORD_BITS)] for _ in "ab")
    sizes = problem.result_words * problem.limb.words, plan.work_words
    c, work = ([algebra.word() for _ in range(size)] for size in sizes)
    difference = _run(plan, [c, a, b, work])[0]
    for i, x in enumerate(bit for word in a for bit in word.bits):
        for j, y in enumerate(bit for word in b for bit in word.bits):
            if term := problem.solution(1 << i, 1 << j):
                difference[term.bit_length() - 1] ^= algebra.times(x, y)
    if wrong := next(filter(None, difference), 0):
        inputs = sum(1 << bit for bit in algebra.witness(wrong))
        if not inputs >> 2 * stride:
            _compare(plan, [(inputs % (1 << stride), inputs >> stride)])
        raise CheckFailed(f"{plan.rule.name} is wrong on {problem}: it reads c or a temporary before it writes there")


def _prove_equal(old: Procedure, new: Procedure, failure: str) -> None:
    algebra, arguments = Algebra(), old.routine.arguments
    buffers = [[algebra.word() for _ in range(view.length * view.ways)] for view in old.routine.views]
    inputs = [_place(each.name, i) for each, words in zip(arguments, buffers) for i in range(WORD_BITS * len(words))]
    for argument, before, after in zip(arguments, *(_run((step, Style.LOOPED), buffers) for step in (old, new))):
        for i, (x, y) in enumerate(zip(before, after) if argument.name != _SCRATCH else ()):
            if x != y:
                case = " and ".join(inputs[bit] for bit in sorted(algebra.witness(x ^ y))) or "no bit"
                raise CheckFailed(f"{failure} in {_place(argument.name, i)}, when the input has only {case} set")


def _place(buffer: str, bit: int) -> str:
    return f"bit {bit % WORD_BITS} of {buffer}[{bit // WORD_BITS}]"
