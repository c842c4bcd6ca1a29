"""Words whose bits are exact sums of symbols, for code that is linear but for Keccak's step chi.

A bit is a set of symbols and stands for their XOR. A product of two such sums is no sum, so the definition of Keccak
runs first, and gives each result of chi a new symbol e = a + (b + 1) c. From then on the product b c is known to be the
sum e + a + c. Code that computes the same products, in any order and in any layout, thus gets the same short sums:

>>> domain = ChiDomain()
>>> a, b, c = (domain.symbol() for _ in range(3))
>>> e = domain.chi(a, b, c)
>>> x, y, z = (word_of([bit] * 32) for bit in (a, b, c))
>>> domain.xor(domain.xor(x, 0xFFFFFFFF), domain.or_(y, domain.xor(z, 0xFFFFFFFF))).bits[0] == e
True

Code without an and-not instruction may also use that e b = a b. Any other product is None, which stands for any bit:

>>> domain.and_(x, domain.xor(y, z)).bits[0] is None
True
"""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from codegen.prove.domains.domain import Domain
from explorer.model.problem import WORD_BITS

SymbolSum = frozenset[int]
ZERO: SymbolSum = frozenset()
ONE: SymbolSum = frozenset({0})  # Symbol 0 is the constant 1.

_Bit = SymbolSum | None


class SumWord(NamedTuple):
    bits: tuple[_Bit, ...]  # The lowest comes first.


_Value = SumWord | int


def word_of(bits: Iterable[_Bit]) -> SumWord:
    return SumWord(tuple(bits))


def sums_in(value: _Value) -> tuple[_Bit, ...]:
    """Return the bits of a word, the lowest first."""
    if isinstance(value, int):
        return tuple(ONE if value >> position & 1 else ZERO for position in range(WORD_BITS))
    return value.bits


class ChiDomain(Domain[SumWord]):
    def __init__(self) -> None:
        self._symbols = count(1)
        self._products: dict[frozenset[SymbolSum], SymbolSum] = {}  # No factor here has a constant term.
        self._stand_ins: dict[frozenset[SymbolSum], tuple[SymbolSum, SymbolSum, SymbolSum]] = {}  # Each is e, a and b.

    def symbol(self) -> SymbolSum:
        """Return a new bit, about which nothing is known."""
        return frozenset({next(self._symbols)})

    def chi(self, a: SymbolSum, b: SymbolSum, c: SymbolSum) -> SymbolSum:
        """Return a new symbol for a + (b + 1) c, and remember what that makes of the product b c."""
        e = self.symbol()
        self._products[_factors(b, c)] = e ^ a ^ c ^ _terms_of_constants(b, c)
        self._stand_ins[_factors(e, b)] = e, a, b
        return e

    def unknown(self) -> SumWord:
        return SumWord((None,) * WORD_BITS)

    def xor(self, x: _Value, y: _Value) -> SumWord:
        return word_of([None if p is None or q is None else p ^ q for p, q in zip(sums_in(x), sums_in(y))])

    def and_(self, x: _Value, y: _Value) -> SumWord:
        return word_of(map(self._times, sums_in(x), sums_in(y)))

    def shl(self, x: _Value, amount: _Value) -> SumWord:
        if not isinstance(amount, int):
            return self.unknown()
        return SumWord(((ZERO,) * min(amount, WORD_BITS) + sums_in(x))[:WORD_BITS])

    def shr(self, x: _Value, amount: _Value) -> SumWord:
        if not isinstance(amount, int):
            return self.unknown()
        return SumWord(sums_in(x)[amount:] + (ZERO,) * min(amount, WORD_BITS))

    def sar(self, x: _Value, amount: _Value) -> SumWord:
        if not isinstance(amount, int):
            return self.unknown()
        bits = sums_in(x)
        return SumWord(bits[amount:] + bits[-1:] * min(amount, WORD_BITS))

    def ror(self, x: _Value, amount: _Value) -> SumWord:
        if not isinstance(amount, int):
            return self.unknown()
        bits = sums_in(x)
        return SumWord(bits[amount % WORD_BITS :] + bits[: amount % WORD_BITS])

    def add(self, x: _Value, y: _Value) -> SumWord:
        """Compilers join the parts of a word by adding them. That is an XOR, since no column can carry."""
        if all(ZERO in column for column in zip(sums_in(x), sums_in(y))):
            return self.xor(x, y)
        return self.unknown()

    def _times(self, x: _Bit, y: _Bit) -> _Bit:
        if ZERO in (x, y):
            return ZERO
        if x is None or y is None:
            return None
        if ONE in (x, y):
            return x ^ y ^ ONE
        factors = _factors(x, y)
        if factors in self._products:
            return self._products[factors] ^ _terms_of_constants(x, y)
        if factors in self._stand_ins:
            e, a, b = self._stand_ins[factors]
            if (product := self._times(a, b)) is not None:
                return product ^ _terms_of_constants(e, b) ^ _terms_of_constants(x, y)
        return None


def _factors(x: SymbolSum, y: SymbolSum) -> frozenset[SymbolSum]:
    """Return the two sums without their constant terms."""
    return frozenset(bit - ONE if bit >= ONE else bit for bit in (x, y))


def _terms_of_constants(x: SymbolSum, y: SymbolSum) -> SymbolSum:
    """Return what the constant terms of x and y add to their product."""
    terms = ZERO
    if x >= ONE:
        terms ^= y
    if y >= ONE:
        terms ^= x - ONE
    return terms
