"""Proofs and tests of the code that a rule records, at the lengths of its examples.

Both lower the code and run it in Python. A test runs it on ints, and a proof runs it on symbolic words. Each raises
`CheckFailed` with a counterexample if the code is wrong.
"""

import random
from collections.abc import Sequence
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
from explorer.proof.words import wrong_words
from explorer.rules import RULES
from explorer.rules.lanes import InLanes
from explorer.rules.swapped import Swapped
from hqcpy.errors import CheckFailed

_MAX_PROVED_BITS = 256  # The polynomials for longer operands take too long to compute.
_TESTS_PER_PROBLEM = 12
_SCRATCH = "scratch"  # A procedure may leave anything in an argument of this name.

# A message shortens a longer number to the digits at its two ends.
_MAX_HEX_CHARACTERS = 70
_HEX_END_DIGITS = 32


def run_tests(rule: Rule) -> str:
    """Test a rule on extreme and random operands, and return a phrase such as "72 tests"."""
    rng = random.Random(0)
    problems = recordable(rule)
    for problem in problems:
        operands = _test_operands(problem, rng)
        _compare(_plan(rule, problem, "R16"), operands)
    return f"{_TESTS_PER_PROBLEM * len(problems)} tests"


def prove_code(rule: Rule) -> str | None:
    """Prove a rule on its short dense examples, and test it on all.

    Return a phrase that lists the proved problems, or None if no proof is possible. The subproblems are solved bit by
    bit, because that leaf uses bit logic alone.
    """
    problems = [problem for problem in recordable(rule) if problem.bits <= _MAX_PROVED_BITS and not problem.weight]
    try:
        for problem in problems:
            _prove_plan(_plan(rule, problem, "BIT"))
    except NotBitLogic:
        return None
    run_tests(rule)
    return f"on {', '.join(map(str, problems))}" if problems else None


def prove_swapped_steps(rule: Swapped) -> str | None:
    """Prove that each swapped step computes the same as the step that it replaces, and test the whole rule.

    Return a phrase that lists the steps, or None if no proof is possible.
    """
    routines = recordable(rule.original).values()
    old_steps = dict.fromkeys(step for routine in routines for step in routine.procedures)
    pairs = [(old, rule.substitute(old)) for old in old_steps if rule.substitute(old) is not old]
    try:
        for old, new in pairs:
            _prove_equal(old, new, f"the step {old.name} of {rule.name} differs from that of {rule.original.name}")
    except NotBitLogic:
        return None
    run_tests(rule)
    names = dict.fromkeys(old.name for old, _ in pairs)
    return f"it equals {rule.original.name} in {', '.join(names)}"


def _test_operands(problem: Problem, rng: random.Random) -> list[tuple[int, int]]:
    """Return pairs of a public and a secret operand. The extreme operands are 1, all ones, and the top bit alone."""

    def operands(bits: int) -> list[int]:
        extremes = [1, (1 << bits) - 1, 1 << (bits - 1)]
        return extremes + [rng.getrandbits(bits) for _ in range(_TESTS_PER_PROBLEM - len(extremes))]

    a_bits, b_bits = problem.operand_bits
    publics = operands(a_bits)
    if not problem.weight:
        return list(zip(publics, operands(b_bits)))
    pairs = []
    for public in publics:
        positions = rng.sample(range(b_bits), problem.weight)
        pairs.append((public, sum(1 << position for position in positions)))
    return pairs


def _plan(rule: Rule, problem: Problem, leaf: str) -> Plan:
    """Return a plan with the rule at its top, whose subproblems go to `leaf`.

    On vector limbs, Karatsuba instead splits the subproblems down to one limb, for the carry-less multiplier.
    """
    if problem.limb.bits < LANE.bits:
        clauses = f"{leaf}[looped]@1-999999"
    elif problem.in_lanes or isinstance(rule, InLanes):
        clauses = "KA2@2-999999 VCLMUL@1"
    else:
        clauses = "KA2@2-999999 CLMUL@1"
    return parse_plan(f"{rule.name} {clauses}", problem, [*RULES, rule])


def _compare(plan: Plan, operands: Sequence[tuple[int, int]]) -> None:
    """Raise `CheckFailed` unless the plan gives the reference's result for each pair of operands."""
    run = runner(plan)
    for a, b in operands:
        (actual,) = run([a], b)
        expected = plan.problem.solution(a, b)
        if actual != expected:
            case = f"a = {_hex(a)} and b = {_hex(b)} give {_hex(actual)}, not {_hex(expected)}"
            raise CheckFailed(f"{plan.rule.name} is wrong on {plan.problem}: {case}; {wrong_words(actual, expected)}")


def _hex(value: int) -> str:
    digits = f"{value:x}"
    if len(f"0x{digits}") <= _MAX_HEX_CHARACTERS:
        return f"0x{digits}"
    return f"0x{digits[:_HEX_END_DIGITS]}...{digits[-_HEX_END_DIGITS:]}"


def _run_symbolically(part: Part, buffers: Sequence[Sequence[SymbolicWord]]) -> list[list[int]]:
    """Run a plan or a procedure with a buffer for each argument, and return the bits of each buffer afterwards."""
    memory: list[Any] = [word for buffer in buffers for word in buffer]
    starts = [0, *accumulate(map(len, buffers))]
    run = to_python(lower(part)[part], joined=joined, split=split)
    run(memory, *starts[:-1])
    return [_bits_of_words(memory[start:end]) for start, end in pairwise(starts)]


def _bits_of_words(words: Sequence[SymbolicWord | int]) -> list[int]:
    """Return the polynomials of the bits of a buffer, exactly 32 for each word."""
    bits = []
    for word in words:
        padded = bits_of(word) + [0] * WORD_BITS
        bits += padded[:WORD_BITS]
    return bits


def _prove_plan(plan: Plan) -> None:
    """Raise `CheckFailed` unless the plan solves its problem for all operands, whatever c and the workspace held."""
    problem = plan.problem
    algebra = Algebra()

    def operand(limbs: int, used_bits: int) -> list[SymbolicWord]:
        firsts = range(0, limbs * problem.limb.bits, WORD_BITS)
        return [algebra.word(min(WORD_BITS, used_bits - first)) for first in firsts]

    # The input bits are numbered in this order, which the counterexample below relies on.
    a, b = map(operand, (problem.public_words, problem.secret_words), problem.operand_bits)
    c = [algebra.word() for _ in range(problem.result_words * problem.limb.words)]
    work = [algebra.word() for _ in range(plan.work_words)]

    # Subtract the right product from the result, term by term. Every bit must then be zero.
    difference = _run_symbolically(plan, [c, a, b, work])[0]
    bits_of_a = [bit for word in a for bit in word.bits]
    bits_of_b = [bit for word in b for bit in word.bits]
    for i, x in enumerate(bits_of_a):
        for j, y in enumerate(bits_of_b):
            term = problem.solution(1 << i, 1 << j)
            if term:
                difference[term.bit_length() - 1] ^= algebra.times(x, y)
    wrong_bits = [bit for bit in difference if bit]
    if not wrong_bits:
        return

    inputs = sum(1 << bit for bit in algebra.witness(wrong_bits[0]))
    if inputs.bit_length() <= WORD_BITS * (len(a) + len(b)):  # It sets only bits of a and b, so a test can show it.
        secret, public = divmod(inputs, 1 << (WORD_BITS * len(a)))
        _compare(plan, [(public, secret)])
    raise CheckFailed(f"{plan.rule.name} is wrong on {problem}: it reads c or a temporary before it writes there")


def _prove_equal(old: Procedure, new: Procedure, failure: str) -> None:
    """Raise `CheckFailed`, with a message that begins with `failure`, unless two procedures compute the same."""
    algebra = Algebra()
    arguments = old.routine.arguments
    buffers = []
    input_names = []
    for argument, view in zip(arguments, old.routine.views):
        words = view.length * view.ways
        buffers.append([algebra.word() for _ in range(words)])
        input_names += [_bit_name(argument.name, bit) for bit in range(WORD_BITS * words)]
    old_results = _run_symbolically((old, Style.LOOPED), buffers)
    new_results = _run_symbolically((new, Style.LOOPED), buffers)
    for argument, old_bits, new_bits in zip(arguments, old_results, new_results):
        if argument.name == _SCRATCH:
            continue
        for i, (x, y) in enumerate(zip(old_bits, new_bits)):
            if x != y:
                set_bits = [input_names[bit] for bit in sorted(algebra.witness(x ^ y))]
                case = " and ".join(set_bits) if set_bits else "no bit"
                raise CheckFailed(f"{failure} in {_bit_name(argument.name, i)}, when the input has only {case} set")


def _bit_name(buffer: str, bit: int) -> str:
    return f"bit {bit % WORD_BITS} of {buffer}[{bit // WORD_BITS}]"
