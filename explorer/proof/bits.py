"""Words whose bits are polynomials in the bits of the inputs. Equal functions have equal polynomials."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import zip_longest
from operator import xor
from typing import NoReturn

from explorer.model.problem import WORD_BITS, WORD_MASK

_WIDEST_MASK = 64  # that is made from one bit
_MOST_PRODUCTS = 4_000_000  # of monomials, which takes some seconds


class NotBitLogic(Exception):
    """The program adds, multiplies, compares or indexes, or its polynomials grow too large."""


def ones(bits: int) -> Iterator[int]:
    while bits:
        yield (top := bits.bit_length() - 1)
        bits ^= 1 << top


class Algebra:
    """A monomial is a set of input bits. A polynomial is an int with a bit for each monomial, the empty one first."""

    def __init__(self) -> None:
        self._monomials = [frozenset[int]()]
        self._numbers = {frozenset[int](): 0}
        self._inputs = self._products = 0

    def word(self, bits: int = WORD_BITS) -> SymbolicWord:
        """A word of input. Input bits are numbered from 0, word after word."""
        first, self._inputs = self._inputs, self._inputs + WORD_BITS
        return SymbolicWord(self, [self._term(frozenset([first + i])) for i in range(bits)])

    def times(self, x: int, y: int) -> int:
        if x < 2 or y < 2:
            return x * y
        self._products += x.bit_count() * y.bit_count()
        if self._products > _MOST_PRODUCTS:
            raise NotBitLogic
        total, right = 0, [self._monomials[j] for j in ones(y)]
        for i in ones(x):
            for monomial in right:
                total ^= self._term(self._monomials[i] | monomial)
        return total

    def witness(self, polynomial: int) -> frozenset[int]:
        """Input bits that make it 1 when they alone are set: those of a shortest monomial."""
        return min((self._monomials[i] for i in ones(polynomial)), key=lambda bits: (len(bits), sorted(bits)))

    def _term(self, monomial: frozenset[int]) -> int:
        if monomial not in self._numbers:
            self._numbers[monomial] = len(self._monomials)
            self._monomials.append(monomial)
        return 1 << self._numbers[monomial]


class SymbolicWord:
    """It takes the place of an int when lowered code runs in Python."""

    def __init__(self, algebra: Algebra, bits: list[int]) -> None:
        self._algebra, self.bits = algebra, bits

    def __xor__(self, other: SymbolicWord | int) -> SymbolicWord:
        return SymbolicWord(self._algebra, [x ^ y for x, y in zip_longest(self.bits, bits_of(other), fillvalue=0)])

    def __and__(self, other: SymbolicWord | int) -> SymbolicWord:
        return SymbolicWord(self._algebra, list(map(self._algebra.times, self.bits, bits_of(other))))

    def __or__(self, other: SymbolicWord | int) -> SymbolicWord:
        return self ^ other ^ self & other

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def __invert__(self) -> SymbolicWord:
        return self ^ -1

    def __lshift__(self, bits: int) -> SymbolicWord:
        return SymbolicWord(self._algebra, [0] * bits + self.bits)

    def __rshift__(self, bits: int) -> SymbolicWord:
        return SymbolicWord(self._algebra, self.bits[bits:])

    def __neg__(self) -> SymbolicWord:
        """Of a single bit."""
        return SymbolicWord(self._algebra, self.bits[:1] * _WIDEST_MASK)

    def _refuse(self, *_: object) -> NoReturn:
        raise NotBitLogic

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = _refuse
    __lt__ = __gt__ = __bool__ = __index__ = __rlshift__ = _refuse


def bits_of(word: SymbolicWord | int) -> list[int]:
    return (
        word.bits
        if isinstance(word, SymbolicWord)
        else [word >> i & 1 for i in range(max(WORD_BITS, word.bit_length()))]
    )


def joined(words: Sequence[SymbolicWord]) -> SymbolicWord:
    return reduce(xor, (word << WORD_BITS * i for i, word in enumerate(words)))


def split(limb: SymbolicWord, words: int) -> list[SymbolicWord]:
    return [limb >> WORD_BITS * i & WORD_MASK for i in range(words)]
