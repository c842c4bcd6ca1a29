"""GF(2^32) as a tower of five quadratic extensions, and its Cantor basis.

Each step adjoins a y with y^2 = y + g, where g is the product of the earlier generators. An element is the list of
its coordinates, the upper half being the coefficient of the newest y. A coordinate is a slice: a word, numeric or
symbolic, with one bit of each of many elements. Single elements are also written as ints.
"""

from collections.abc import Sequence
from functools import cache
from typing import Protocol, Self, TypeVar

from explorer.xor.matrices import Matrix, apply, solve

DEGREE = 32


class Slice(Protocol):
    def __xor__(self, other: Self, /) -> Self: ...

    def __and__(self, other: Self, /) -> Self: ...


S = TypeVar("S", bound=Slice)


def add(x: Sequence[S], y: Sequence[S]) -> list[S]:
    return [a ^ b for a, b in zip(x, y, strict=True)]


def multiply(x: Sequence[S], u: Sequence[S]) -> list[S]:
    """Karatsuba's formula at every step. `u` may lie in a subfield. All that involves g is done on its side."""
    if len(x) > len(u):
        return [z for at in range(0, len(x), len(u)) for z in multiply(x[at : at + len(u)], u)]
    if len(x) == 1:
        return [x[0] & u[0]]
    (x0, x1), (u0, u1) = _halves(x), _halves(u)
    shared = multiply(x0, u0)
    low = add(shared, multiply(x1, _times_generators(u1)))
    return low + add(shared, multiply(add(x0, x1), add(u0, u1)))


def times_generator(x: Sequence[S]) -> list[S]:
    """x * y, for the newest y of the field that x lies in."""
    x0, x1 = _halves(x)
    return _times_generators(x1) + add(x0, x1)


def _times_generators(x: Sequence[S]) -> list[S]:
    """x times all the generators of its field."""
    if len(x) == 1:
        return list(x)
    return [z for half in _halves(times_generator(x)) for z in _times_generators(half)]


def _halves(x: Sequence[S]) -> tuple[Sequence[S], Sequence[S]]:
    return x[: len(x) // 2], x[len(x) // 2 :]


_IDENTITY = [1 << j for j in range(DEGREE)]


@cache
def matrix_of(constant: int) -> Matrix:
    """The matrix that multiplies by `constant`."""
    return tuple(multiply(_IDENTITY, [-(constant >> j & 1) for j in range(DEGREE)]))


@cache
def _s1() -> Matrix:
    return tuple(add(multiply(_IDENTITY, _IDENTITY), _IDENTITY))


def s(k: int, x: int) -> int:
    """x^2 + x, applied k times: the additive polynomial that vanishes on the span of the first k basis elements."""
    for _ in range(k):
        x = apply(_s1(), x)
    return x


def root(x: int) -> int:
    """An r with s(1, r) = x."""
    return solve(_s1(), DEGREE, x)


@cache
def beta(i: int) -> int:
    """The Cantor basis. The first k elements span the ints below 2^k."""
    return root(beta(i - 1)) if i else 1
