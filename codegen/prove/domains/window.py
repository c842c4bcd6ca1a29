"""The degrees of `degree`, for code that also reads a small table at an index that comes from a, as a window does.

If each of the k bits of an index has degree 1, then "the index is i" has degree k. The word that is read is the sum,
over all i, of that times entry i. So if the entries have degree 1, it has degree at most k + 1:

>>> from codegen.prove.memory import Region
>>> domain = WindowDomain()
>>> address = domain.add(domain.address(Region("table", []).start), domain.bits_of_a(0b1100))
>>> [place.offset for place in address.places()]
[0, 4, 8, 12]
>>> domain.look_up(address, [domain.bits_of_b(0xFF)] * 4).wild, domain.highest_degree
(0, 3)

Such a term is classed with those of a bit of a times a bit of b. It can then be added and masked, but any further
product makes it wild.
"""

from collections.abc import Sequence

from codegen.prove.domains.degree import Degree, DegreeDomain
from codegen.prove.memory import Pointer
from explorer.model.problem import WORD_MASK

MAX_INDEX_BITS = 4  # Each further bit doubles the random tests that a proof needs.


class TableAddress(Degree):
    """A pointer plus an index that comes from a. As data it is a wild word."""

    __slots__ = ("index_bits", "pointer")

    def __init__(self, unknown: Degree, pointer: Pointer, index_bits: int) -> None:
        super().__init__(unknown.masks)
        self.pointer = pointer
        self.index_bits = index_bits  # Only these bits of the index can be 1.

    def places(self) -> list[Pointer]:
        """Return each place to which it may point."""
        indices = [0]
        remaining = self.index_bits
        while remaining:
            lowest = remaining & -remaining
            indices += [index + lowest for index in indices]
            remaining ^= lowest
        return [Pointer(self.pointer.region, self.pointer.offset + index & WORD_MASK) for index in indices]


class WindowDomain(DegreeDomain):
    def __init__(self) -> None:
        self.highest_degree = 2  # No term that is not wild has a higher degree.

    def address(self, pointer: Pointer) -> TableAddress:
        return TableAddress(self.unknown(), pointer, 0)

    def add(self, x: Degree | int, y: Degree | int) -> Degree:
        if type(y) is TableAddress:
            x, y = y, x
        if type(x) is not TableAddress:
            return super().add(x, y)
        if isinstance(y, int):
            return TableAddress(x, Pointer(x.pointer.region, x.pointer.offset + y & WORD_MASK), x.index_bits)
        if not x.index_bits and y.is_of_a_alone and y.possible_bits.bit_count() <= MAX_INDEX_BITS:
            return TableAddress(x, x.pointer, y.possible_bits)
        return self.unknown()

    def look_up(self, address: TableAddress, entries: Sequence[Degree | Pointer | int]) -> Degree:
        """Return the word at an address, given the words at all of its places."""
        self.highest_degree = max(self.highest_degree, address.index_bits.bit_count() + 1)
        any_entry = Degree(0)
        for entry in entries:
            any_entry = self.xor(any_entry, self.unknown() if isinstance(entry, Pointer) else entry)
        # The choice among the entries is not linear, so a bit that is constant in each is classed like a bit of b too.
        any_entry = self.xor(any_entry, self.bits_of_b(any_entry.possible_bits))
        return self.and_(any_entry, self.bits_of_a(WORD_MASK))
