"""Words of which next to nothing is known, which is enough to show that they steer no branch and no address.

Nearly every result is `DATA`, which stands for any word. A few kinds of value know more, since code may be steered by
them. One is a decision that is `NONZERO`:

>>> domain = DataDomain()
>>> domain.equal(NONZERO, 0), domain.equal(NONZERO, 1) is DATA
(0, True)

The others come from pointers. Compilers index one buffer by its distance from another, and `memcpy` tests alignments:

>>> a, b = (domain.address(Pointer(Region(name, []), 6)) for name in "ab")
>>> domain.add(domain.sub(a, b), b).offset, domain.and_(domain.or_(a, b), 3)
(6, 2)
"""

from typing import Any, NamedTuple

from codegen.prove.domains.domain import Domain
from codegen.prove.memory import Pointer, Region
from codegen.run.lifted import ARITHMETIC
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK

_LOW_BITS = 2
_LOW_MASK = WORD_BYTES - 1


class Data:
    """Any word. For speed, all results are one such object. Others mark the words that must come back unchanged."""


DATA = Data()
NONZERO = Data()


class AddressSum(NamedTuple):
    """A constant plus a multiple of the address of each of some buffers, modulo 2^32."""

    constant: int
    multiples: frozenset[tuple[Region, int]]


class LowBits(NamedTuple):
    """A word whose two lowest bits are known, unless they depend on a buffer that stands for all its alignments."""

    bits: int
    unplaced: Region | None = None


class AlignmentNeeded(Exception):
    """The code looks at the alignment of a buffer, so each alignment needs a run of its own."""

    def __init__(self, region: Region) -> None:
        self.region = region


_Value = Data | AddressSum | LowBits | int


class DataDomain(Domain[Any]):
    def __init__(self) -> None:
        self.stack: Region | None = None  # Its true size is not known, so other buffers may seem to overlap it.

    def unknown(self) -> Data:
        return DATA

    def address(self, pointer: Pointer) -> AddressSum:
        return AddressSum(pointer.offset, frozenset({(pointer.region, 1)}))

    def xor(self, x: _Value, y: _Value) -> _Value | Pointer:
        if x is DATA or y is DATA:
            return DATA
        if type(x) is AddressSum and y == WORD_MASK:
            return _sum(y, x, sign=-1)
        return _on_low_bits("xor", x, y)

    def or_(self, x: _Value, y: _Value) -> _Value:
        return _on_low_bits("or_", x, y)

    def and_(self, x: _Value, y: _Value) -> _Value:
        if isinstance(x, Data) or isinstance(y, Data):
            return DATA
        if type(x) is int:
            x, y = y, x
        if type(y) is int and y <= _LOW_MASK:
            return known_low_bits(x) & y
        return _on_low_bits("and_", x, y)

    def shl(self, x: _Value, amount: _Value) -> _Value:
        if not isinstance(x, Data) and type(amount) is int and amount >= WORD_BITS - _LOW_BITS:
            return int(ARITHMETIC["shl"](known_low_bits(x), amount))
        return DATA

    def select(self, mask: _Value, if_set: _Value, if_clear: _Value) -> _Value:
        return DATA

    def ror(self, x: _Value, amount: _Value) -> _Value:
        return DATA

    def add(self, x: _Value, y: _Value) -> _Value | Pointer:
        return _sum(x, y, sign=1)

    def sub(self, x: _Value, y: _Value) -> _Value | Pointer:
        if x is NONZERO and y == 0:
            return NONZERO
        return _sum(x, y, sign=-1)

    def equal(self, x: _Value, y: _Value) -> _Value:
        difference = self.sub(x, y)
        if difference is NONZERO or self._means_overlap(difference, 1):
            return 0
        return int(difference == 0) if type(difference) is int else DATA

    def below(self, x: _Value, y: _Value) -> _Value:
        if x is NONZERO and y in (0, 1):
            return 0
        if y is NONZERO and x == 0:
            return 1
        if type(y) is int and self._means_overlap(x, y):
            return 0
        if type(x) is int and self._means_overlap(y, x + 1):
            return 1
        return DATA

    def _means_overlap(self, distance: Any, bound: int) -> bool:
        """Return whether a word could be below the bound only if an output or the workspace overlapped another buffer.

        Compilers test this before they reorder the accesses of a loop.
        """
        if type(distance) is not AddressSum:
            return False
        match sorted(distance.multiples, key=lambda term: term[1]):
            case [(b, -1), (a, 1)] if (a.writable or b.writable) and a.size and b.size and self.stack not in (a, b):
                # The buffers overlap if the address of a, less that of b, is one of these.
                overlapping = range(b.start.offset - a.size + 1, b.size - a.start.offset)
                return (-distance.constant - overlapping.start & WORD_MASK) + bound <= len(overlapping)
        return False


def known_low_bits(value: AddressSum | LowBits | int) -> int:
    """Return the two lowest bits of a word, or raise `AlignmentNeeded`."""
    bits, unplaced = _low_bits(value)
    if unplaced:
        raise AlignmentNeeded(unplaced)
    return bits


def _low_bits(value: AddressSum | LowBits | int) -> LowBits:
    if isinstance(value, LowBits):
        return value
    constant, multiples = _as_sum(value)
    unplaced = [region for region, _ in multiples if region.alignment < WORD_BYTES]
    return LowBits(constant & _LOW_MASK, min(unplaced, key=lambda region: region.name, default=None))


def _on_low_bits(name: str, x: _Value, y: _Value) -> _Value:
    if isinstance(x, Data) or isinstance(y, Data):
        return DATA
    first, second = _low_bits(x), _low_bits(y)
    return LowBits(ARITHMETIC[name](first.bits, second.bits), first.unplaced or second.unplaced)


def _as_sum(value: AddressSum | int) -> AddressSum:
    return AddressSum(value, frozenset()) if isinstance(value, int) else value


def _sum(x: _Value, y: _Value, sign: int) -> _Value | Pointer:
    """Return x + y or x - y, as a plain number or a pointer if the other addresses cancel."""
    if isinstance(x, (Data, LowBits)) or isinstance(y, (Data, LowBits)):
        return DATA
    first, second = _as_sum(x), _as_sum(y)
    totals = dict(first.multiples)
    for region, multiple in second.multiples:
        totals[region] = totals.get(region, 0) + sign * multiple
    constant = first.constant + sign * second.constant & WORD_MASK
    match [(region, multiple) for region, multiple in totals.items() if multiple]:
        case []:
            return constant
        case [(region, 1)]:
            return Pointer(region, constant)
        case multiples:
            return AddressSum(constant, frozenset(multiples))
