"""The recorded Keccak permutation gives SHAKE256 when it runs in Python, and has the operations that it should."""

import hashlib
import random
from collections import Counter

import pytest

from explorer.keccak.complement import COMPLEMENTED, best_lanes
from explorer.keccak.constants import round_constants
from explorer.keccak.permutation import ROWS, permutation
from explorer.model.program.code import Block, Repeat, walk
from explorer.model.program.python import to_python

RATE = 136  # SHAKE256 absorbs this many bytes in each block.


@pytest.mark.parametrize(
    ("unrolled", "lazy", "complemented", "carried"),
    [(1, False, 0, 0), (2, True, 0, 0), (3, True, 0, 4), (2, False, COMPLEMENTED, 9), (1, False, 0x1A5C3E7, 50)],
)
def test_any_order_of_rows_gives_shake(unrolled, lazy, complemented, carried):
    rng = random.Random(unrolled)
    rows = [row._replace(first=rng.randrange(5)) for row in rng.sample(ROWS, 10)]
    function, deferred = permutation(unrolled, rows, lazy=lazy, complemented=complemented, carried=carried)
    message = rng.randbytes(RATE - 1)
    block = int.from_bytes(message + b"\x9f", "little")  # This byte is SHAKE's suffix and all of the padding.

    # Find the word and the bit that hold each bit of the block, in a bit-interleaved state with deferred rotations.
    positions = []
    for z in range(8 * RATE):
        lane, bit_in_lane = divmod(z, 64)
        word = 2 * lane + bit_in_lane % 2
        positions.append((word, (bit_in_lane // 2 - deferred[word]) % 32))
    flips = [0xFFFFFFFF if (complemented >> (word // 2)) & 1 else 0 for word in range(50)]

    memory = flips + round_constants()
    for z, (word, bit) in enumerate(positions):
        memory[word] ^= ((block >> z) & 1) << bit
    to_python(function)(memory, 0, 50)
    state = [word ^ flip for word, flip in zip(memory, flips)]
    digest = sum(((state[word] >> bit) & 1) << z for z, (word, bit) in enumerate(positions))
    assert digest.to_bytes(RATE, "little") == hashlib.shake_256(message).digest(RATE)
    assert any(deferred) == lazy


def test_a_lazy_round_rotates_nothing_but_one_operand_of_an_operation():
    for block in walk(permutation(1, lazy=True).function.body):
        if isinstance(block, Block):
            rotated = {instruction.outs[0] for instruction in block.instructions if instruction.op == "ror"}
            assert rotated.isdisjoint(block.results)
            for instruction in block.instructions:
                allowed = 1 if instruction.op in ("xor", "without") else 0
                assert len(rotated.intersection(instruction.args)) <= allowed


def test_a_complemented_round_has_six_negations_and_no_and_not():
    body = permutation(1, complemented=COMPLEMENTED).function.body
    (loop,) = [statement for statement in body if isinstance(statement, Repeat)]
    counts = Counter(instruction.op for instruction in loop.body[0].instructions)
    assert (counts["not"], counts["and"] + counts["or"], counts["without"]) == (6, 50, 0)


@pytest.mark.full
def test_no_other_lanes_need_fewer_negations():
    assert best_lanes() == COMPLEMENTED
