"""The recorded permutation, run in Python."""

import hashlib
import random

import pytest

from explorer.keccak.constants import round_constants
from explorer.keccak.permutation import ROWS, permutation
from explorer.program.code import Block, walk
from explorer.program.python import to_python

RATE = 136


@pytest.mark.parametrize(("unrolled", "lazy"), [(1, False), (2, True), (3, True)])
def test_any_order_of_rows_gives_shake(unrolled, lazy):
    rng = random.Random(unrolled)
    function, owed = permutation(
        unrolled, [row._replace(first=rng.randrange(5)) for row in rng.sample(ROWS, 10)], lazy=lazy
    )
    message = rng.randbytes(RATE - 1)
    block = int.from_bytes(message + b"\x9f", "little")
    places = [(z // 64 * 2 + z % 2, z % 64 // 2) for z in range(8 * RATE)]
    places = [(word, (bit - owed[word]) % 32) for word, bit in places]
    memory = [0] * 50 + round_constants()
    for z, (word, bit) in enumerate(places):
        memory[word] |= (block >> z & 1) << bit
    to_python(function)(memory, 0, 50)
    digest = sum((memory[word] >> bit & 1) << z for z, (word, bit) in enumerate(places))
    assert digest.to_bytes(RATE, "little") == hashlib.shake_256(message).digest(RATE)
    assert any(owed) == lazy


def test_a_lazy_round_rotates_nothing_but_one_operand_of_an_operation():
    for block in walk(permutation(1, lazy=True).function.body):
        if isinstance(block, Block):
            rotated = {each.outs[0] for each in block.instructions if each.op == "ror"}
            assert rotated.isdisjoint(block.results)
            for each in block.instructions:
                assert len(rotated.intersection(each.args)) <= (each.op in ("xor", "without"))
