"""The 24 rounds as lowered code."""

from collections.abc import Sequence
from typing import NamedTuple

from explorer.keccak.constants import ROUNDS
from explorer.keccak.rounds import PARITY_WORDS, STATE_WORDS, Row, parity_pass, round_pass
from explorer.model.lower import lower
from explorer.model.program.builder import Builder
from explorer.model.program.code import Function
from explorer.model.program.segments import Style
from explorer.model.program.variables import keep_in_variables

ROWS = tuple(Row(y, h) for h in range(2) for y in range(5))


class Permutation(NamedTuple):
    function: Function  # of the state, and of the table of `round_constants`
    deferred: list[int]  # before and after it, each word of the state lacks a rotation to the left by so many bits


def permutation(
    unrolled: int, rows: Sequence[Row] = ROWS, *, lazy: bool = False, complemented: int = 0, carried: int = 0
) -> Permutation:
    """A loop of `unrolled` rounds a turn.

    `lazy` is for processors that rotate an operand at no cost, and `complemented` lanes for those with no and-not.
    The last `carried` words that a round computes go to the next in variables, as the parities do.
    """
    deferred = [0] * STATE_WORDS
    round_, deferred_after = round_pass(rows, deferred, lazy=lazy, complemented=complemented)
    while deferred_after != deferred:
        round_, deferred_after = round_pass(rows, deferred := deferred_after, lazy=lazy)

    b = Builder()
    state, constants = b.argument("state", STATE_WORDS), b.argument("constants", 2 * ROUNDS, read_only=True)
    variables = b.argument("carried", PARITY_WORDS + carried)
    computed = [2 * (x + 5 * row.y) + row.h for row in rows for x in row.columns]
    held = {word: variables.part(i, 1) for i, word in enumerate(computed[STATE_WORDS - carried :], PARITY_WORDS)}
    streams = {f"{stem}{i}": held.get(i, state.part(i, 1)) for stem in "ae" for i in range(STATE_WORDS)}
    streams |= variables.parts("c", PARITY_WORDS, 1) | variables.parts("sum", PARITY_WORDS, 1)
    b.sweep(parity_pass(deferred), **streams | state.parts("a", STATE_WORDS, 1))
    for word, variable in held.items():
        b.copy(variable, state.part(word, 1))
    with b.loop(ROUNDS // unrolled) as iteration:
        for i in range(unrolled):
            constant = constants.moving(iteration, 2 * unrolled).part(2 * i, 2)
            b.sweep(round_, **streams, **constant.parts("constant", 2, 1))
    for word, variable in held.items():
        b.copy(state.part(word, 1), variable)
    procedure = b.procedure("keccak_rounds", f"The {ROUNDS} rounds of Keccak-f[1600], {unrolled} in a turn.", "keccak")
    (function,) = lower((procedure, Style.LOOPED)).values()
    keep_in_variables(function, function.arguments[-1])
    return Permutation(function, deferred)
