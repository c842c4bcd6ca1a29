"""Symbolic words, whose bits are polynomials over GF(2) in the bits of the inputs.

The polynomials are in algebraic normal form, so two bits are the same function of the inputs exactly if they have the
same polynomial. Running code on symbolic words and comparing the results therefore proves it for all inputs:

>>> algebra = Algebra()
>>> x, y = algebra.word(), algebra.word()
>>> (x | y).bits == (~(~x & ~y)).bits
True

If two bits differ, their sum yields an input on which they do. Here it is bit 0 of x and bit 0 of y:

>>> sorted(algebra.witness((x | y).bits[0] ^ (x ^ y).bits[0]))
[0, 32]
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import zip_longest
from operator import xor
from typing import NoReturn

from explorer.model.problem import WORD_BITS, WORD_MASK

_MAX_MASK_BITS = 64  # The widest mask that code makes from one bit covers half a lane.
_MAX_MONOMIAL_PRODUCTS = 4_000_000  # A proof gives up after this many, which take some seconds.


class NotBitLogic(Exception):
    """The code has no symbolic proof: it adds, multiplies, compares or indexes, or its polynomials are too big."""


def ones(bits: int) -> Iterator[int]:
    """Yield the positions of the set bits, the highest first."""
    while bits:
        top = bits.bit_length() - 1
        yield top
        bits ^= 1 << top


class Algebra:
    """The input bits of one proof, and the polynomials in them.

    A monomial is a set of input bits, and gets a number when it first occurs. A polynomial is an int whose bit i is
    the coefficient of monomial i. Monomial 0 is the empty one, so the ints 0 and 1 are the constants 0 and 1, and XOR
    adds polynomials.
    """

    def __init__(self) -> None:
        self._monomials = [frozenset[int]()]
        self._numbers = {frozenset[int](): 0}
        self._input_bits = 0
        self._monomial_products = 0

    def word(self, bits: int = WORD_BITS) -> SymbolicWord:
        """Return a new input word, whose lowest `bits` bits are unknown and whose others are zero.

        Input bits are numbered from 0 on. Each word takes 32 numbers, however many of its bits are unknown.
        """
        first = self._input_bits
        self._input_bits += WORD_BITS
        return SymbolicWord(self, [self._term(frozenset([first + i])) for i in range(bits)])

    def times(self, x: int, y: int) -> int:
        """Return the product of two polynomials."""
        if x < 2 or y < 2:  # One of them is the constant 0 or 1.
            return x * y
        self._monomial_products += x.bit_count() * y.bit_count()
        if self._monomial_products > _MAX_MONOMIAL_PRODUCTS:
            raise NotBitLogic
        monomials_of_y = [self._monomials[j] for j in ones(y)]
        total = 0
        for i in ones(x):
            for monomial in monomials_of_y:
                total ^= self._term(self._monomials[i] | monomial)
        return total

    def witness(self, polynomial: int) -> frozenset[int]:
        """Return input bits that make a nonzero polynomial 1 when they alone are set.

        The bits of a shortest monomial do, since they leave every other monomial at 0.
        """
        return min((self._monomials[i] for i in ones(polynomial)), key=lambda bits: (len(bits), sorted(bits)))

    def _term(self, monomial: frozenset[int]) -> int:
        """Return the polynomial that consists of one monomial."""
        if monomial not in self._numbers:
            self._numbers[monomial] = len(self._monomials)
            self._monomials.append(monomial)
        return 1 << self._numbers[monomial]


class SymbolicWord:
    """A word or a limb with a polynomial for each bit, the lowest first. All bits beyond these are zero.

    It stands in for an int when lowered code runs in Python. Any operation beyond bit logic raises `NotBitLogic`.
    """

    def __init__(self, algebra: Algebra, bits: list[int]) -> None:
        self._algebra = algebra
        self.bits = bits

    def __xor__(self, other: SymbolicWord | int) -> SymbolicWord:
        return SymbolicWord(self._algebra, [x ^ y for x, y in zip_longest(self.bits, bits_of(other), fillvalue=0)])

    def __and__(self, other: SymbolicWord | int) -> SymbolicWord:
        return SymbolicWord(self._algebra, list(map(self._algebra.times, self.bits, bits_of(other))))

    def __or__(self, other: SymbolicWord | int) -> SymbolicWord:
        return self ^ other ^ (self & other)

    __rxor__ = __xor__
    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> SymbolicWord:
        return self ^ -1

    def __lshift__(self, bits: int) -> SymbolicWord:
        return SymbolicWord(self._algebra, [0] * bits + self.bits)

    def __rshift__(self, bits: int) -> SymbolicWord:
        return SymbolicWord(self._algebra, self.bits[bits:])

    def __neg__(self) -> SymbolicWord:
        """Return a mask that repeats the lowest bit. Lowered code negates only words that are 0 or 1."""
        return SymbolicWord(self._algebra, self.bits[:1] * _MAX_MASK_BITS)

    def _refuse(self, *_: object) -> NoReturn:
        raise NotBitLogic

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = _refuse
    __lt__ = __gt__ = __bool__ = __index__ = __rlshift__ = _refuse


def bits_of(word: SymbolicWord | int) -> list[int]:
    """Return the polynomial of each bit of a word. The bits of an int are constants."""
    if isinstance(word, SymbolicWord):
        return word.bits
    return [(word >> i) & 1 for i in range(max(WORD_BITS, word.bit_length()))]


def joined(words: Sequence[SymbolicWord]) -> SymbolicWord:
    """Return the limb that consists of the given words, the lowest first."""
    return reduce(xor, (word << (WORD_BITS * i) for i, word in enumerate(words)))


def split(limb: SymbolicWord, words: int) -> list[SymbolicWord]:
    """Return the words of a limb, the lowest first."""
    return [(limb >> (WORD_BITS * i)) & WORD_MASK for i in range(words)]
