"""The whole permutation as lowered code: a loop around the pass of one round.

The function works on the state in place. The parities of the columns go from one round to the next in variables.
"""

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
"""The default order of the rows. Any order is correct, and a back end may store a faster one."""


class Permutation(NamedTuple):
    """The function of the permutation, which takes the state and the table of `round_constants`.

    Both before and after a call, word i of the state still has to be rotated to the left by `deferred[i]` bits.
    """

    function: Function
    deferred: list[int]


def permutation(
    unrolled: int, rows: Sequence[Row] = ROWS, *, lazy: bool = False, complemented: int = 0, carried: int = 0
) -> Permutation:
    """Return the permutation as a loop with `unrolled` rounds in each iteration. A round computes the `rows` in order.

    `lazy` defers rotations, for processors that rotate an operand at no cost. A set of `complemented` lanes is for
    processors without an and-not instruction. The last `carried` words that a round computes go to the next round in
    variables, as the parities do.
    """
    # A loop needs a round that leaves the same rotations deferred as it finds, so iterate to that fixed point.
    deferred = [0] * STATE_WORDS
    round_, deferred_after = round_pass(rows, deferred, lazy=lazy, complemented=complemented)
    while deferred_after != deferred:
        deferred = deferred_after
        round_, deferred_after = round_pass(rows, deferred, lazy=lazy)

    b = Builder()
    state = b.argument("state", STATE_WORDS)
    constants = b.argument("constants", 2 * ROUNDS, read_only=True)
    variables = b.argument("carried", PARITY_WORDS + carried)
    computed_words = [2 * (x + 5 * row.y) + row.h for row in rows for x in row.columns]
    carried_words = computed_words[STATE_WORDS - carried :]
    variable_of_word = {word: variables.part(PARITY_WORDS + i, 1) for i, word in enumerate(carried_words)}

    # A round reads the state a and its parities c. It writes the state e and its sums over them.
    streams = variables.parts("c", PARITY_WORDS, 1) | variables.parts("sum", PARITY_WORDS, 1)
    for word in range(STATE_WORDS):
        streams[f"a{word}"] = streams[f"e{word}"] = variable_of_word.get(word, state.part(word, 1))

    b.sweep(parity_pass(deferred), **state.parts("a", STATE_WORDS, 1), **variables.parts("sum", PARITY_WORDS, 1))
    for word, variable in variable_of_word.items():
        b.copy(variable, state.part(word, 1))
    with b.loop(ROUNDS // unrolled) as loop:
        for i in range(unrolled):
            constant = constants.moving(loop, 2 * unrolled).part(2 * i, 2)
            b.sweep(round_, **streams, **constant.parts("constant", 2, 1))
    for word, variable in variable_of_word.items():
        b.copy(state.part(word, 1), variable)

    description = f"Run the {ROUNDS} rounds of Keccak-f[1600], {unrolled} in each iteration."
    procedure = b.procedure("keccak_rounds", description, "keccak")
    (function,) = lower((procedure, Style.LOOPED)).values()
    keep_in_variables(function, function.arguments[-1])
    return Permutation(function, deferred)
