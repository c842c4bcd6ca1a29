"""The recorded permutation, run in Python."""

import hashlib
import random
from collections import Counter

import pytest

from explorer.keccak.complement import COMPLEMENTED, best_lanes
from explorer.keccak.constants import round_constants
from explorer.keccak.permutation import ROWS, permutation
from explorer.model.program.code import Block, Repeat, walk
from explorer.model.program.python import to_python

RATE = 136


@pytest.mark.parametrize(
    ("unrolled", "lazy", "complemented", "carried"),
    [(1, False, 0, 0), (2, True, 0, 0), (3, True, 0, 4), (2, False, COMPLEMENTED, 9), (1, False, 0x1A5C3E7, 50)],
)
def test_any_order_of_rows_gives_shake(unrolled, lazy, complemented, carried):
    rng = random.Random(unrolled)
    rows = [row._replace(first=rng.randrange(5)) for row in rng.sample(ROWS, 10)]
    function, deferred = permutation(unrolled, rows, lazy=lazy, complemented=complemented, carried=carried)
    message = rng.randbytes(RATE - 1)
    block = int.from_bytes(message + b"\x9f", "little")
    places = [(z // 64 * 2 + z % 2, z % 64 // 2) for z in range(8 * RATE)]
    places = [(word, (bit - deferred[word]) % 32) for word, bit in places]
    flips = [0xFFFFFFFF * (complemented >> word // 2 & 1) for word in range(50)]
    memory = flips + round_constants()
    for z, (word, bit) in enumerate(places):
        memory[word] ^= (block >> z & 1) << bit
    to_python(function)(memory, 0, 50)
    digest = sum(((memory[word] ^ flips[word]) >> bit & 1) << z for z, (word, bit) in enumerate(places))
    assert digest.to_bytes(RATE, "little") == hashlib.shake_256(message).digest(RATE)
    assert any(deferred) == lazy


def test_a_lazy_round_rotates_nothing_but_one_operand_of_an_operation():
    for block in walk(permutation(1, lazy=True).function.body):
        if isinstance(block, Block):
            rotated = {each.outs[0] for each in block.instructions if each.op == "ror"}
            assert rotated.isdisjoint(block.results)
            for each in block.instructions:
                assert len(rotated.intersection(each.args)) <= (each.op in ("xor", "without"))


def test_a_complemented_round_has_six_negations_and_no_and_not():
    (loop,) = [each for each in permutation(1, complemented=COMPLEMENTED).function.body if isinstance(each, Repeat)]
    counts = Counter(each.op for each in loop.body[0].instructions)
    assert (counts["not"], counts["and"] + counts["or"], counts["without"]) == (6, 50, 0)


@pytest.mark.full
def test_no_other_lanes_need_fewer_negations():
    assert best_lanes() == COMPLEMENTED
