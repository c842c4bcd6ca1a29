"""Keccak-f[1600] as FIPS 202 defines it, bit by bit. It shares nothing with the generator, not even a constant.

A state is a list of 1,600 bits, in which A[x, y, z] has the index 64 (5 y + x) + z. A bit may be of any type that has
XOR, so the same definition runs on numbers and on symbols. Here it gives the first lane of the zero state's image:

>>> state = permute([0] * STATE_BITS, one=1, chi=lambda a, b, c: a ^ (b ^ 1) & c)
>>> hex(sum(bit << z for z, bit in enumerate(state[:LANE_BITS])))
'0xf1258f7940e1dde7'
"""

from collections.abc import Callable
from functools import reduce
from itertools import product
from operator import xor
from typing import Any

LANE_BITS = 64
STATE_BITS = 25 * LANE_BITS
ROUNDS = 24

_Bit = Any
_Chi = Callable[[_Bit, _Bit, _Bit], _Bit]
_COORDINATES = [(x, y, z) for y, x, z in product(range(5), range(5), range(LANE_BITS))]


def permute(state: list[_Bit], one: _Bit, chi: _Chi) -> list[_Bit]:
    """Return the state after all rounds (algorithm 7). `chi(a, b, c)` must give a XOR (NOT b AND c)."""
    for round_index in range(ROUNDS):
        state = _iota(_chi(_pi(_rho(_theta(state))), chi), round_index, one)
    return state


def _at(x: int, y: int, z: int) -> int:
    return LANE_BITS * (5 * (y % 5) + x % 5) + z % LANE_BITS


def _theta(a: list[_Bit]) -> list[_Bit]:
    """This is algorithm 1."""
    columns = list(product(range(5), range(LANE_BITS)))
    c = {(x, z): reduce(xor, (a[_at(x, y, z)] for y in range(5))) for x, z in columns}
    d = {(x, z): c[(x - 1) % 5, z] ^ c[(x + 1) % 5, (z - 1) % LANE_BITS] for x, z in columns}
    return [a[_at(x, y, z)] ^ d[x, z] for x, y, z in _COORDINATES]


def _rho(a: list[_Bit]) -> list[_Bit]:
    """This is algorithm 2."""
    offsets = {(0, 0): 0}
    x, y = 1, 0
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2
        x, y = y, (2 * x + 3 * y) % 5
    return [a[_at(x, y, z - offsets[x, y])] for x, y, z in _COORDINATES]


def _pi(a: list[_Bit]) -> list[_Bit]:
    """This is algorithm 3."""
    return [a[_at(x + 3 * y, x, z)] for x, y, z in _COORDINATES]


def _chi(a: list[_Bit], chi: _Chi) -> list[_Bit]:
    """This is algorithm 4."""
    return [chi(a[_at(x, y, z)], a[_at(x + 1, y, z)], a[_at(x + 2, y, z)]) for x, y, z in _COORDINATES]


def _rc(t: int) -> int:
    """This is algorithm 5."""
    r = [1, 0, 0, 0, 0, 0, 0, 0]
    for _ in range(t % 255):
        r = [0, *r]
        for i in (0, 4, 5, 6):
            r[i] ^= r[8]
        r = r[:8]
    return r[0]


def _iota(a: list[_Bit], round_index: int, one: _Bit) -> list[_Bit]:
    """This is algorithm 6."""
    result = list(a)
    for j in range(7):
        if _rc(j + 7 * round_index):
            result[_at(0, 0, 2**j - 1)] ^= one
    return result
