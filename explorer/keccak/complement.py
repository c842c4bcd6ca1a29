"""Chi for processors with no and-not, on a state that keeps some lanes complemented.

Chi adds ~b[x + 1] & b[x + 2] to b[x]. That term is one `and` if only the first operand is held complemented, and its
complement is one `or` if only the second is. In a cycle of five, two neighbours are always held alike. But wherever
b[x + 2] is set, the result e[x + 1] equals b[x + 1], so it can stand in for it, and it may be held the other way.

Sets of lanes are ints, with bit x + 5y for lane (x, y).
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from explorer.model.program.passes import Word

COMPLEMENTED = 0x146311
"""What `best_lanes` gives: three negations in five rows."""


class _Term(NamedTuple):
    by_or: bool
    from_result: bool


def chi(b: Sequence[Word], lanes: int, y: int, columns: Sequence[int]) -> Iterator[Word]:
    """Row y of a round that takes and gives a state with these `lanes` complemented, in the order of `columns`."""
    before, after = _row(_before_chi(lanes), y), _row(lanes, y)
    terms = _circuit(before, after)[1]

    def operand(index: int, complemented: bool) -> Word:
        word = b[index] if index < 5 else result(index - 5)
        return word if complemented == _is_complemented(index, before, after) else ~word

    def result(x: int) -> Word:
        own, first, second = (operand(*each) for each in _operands(x, terms[x], after))
        return own ^ (first | second if terms[x].by_or else first & second)

    return map(result, columns)


def best_lanes() -> int:
    """Of all 2^25 sets, one that needs the fewest negations."""
    import numpy as np

    negations = np.array([[_circuit(before, after)[0] for after in range(32)] for before in range(32)], np.uint8)
    before = np.zeros(1, np.uint32)
    for lane in range(25):
        before = np.concatenate([before, before ^ _before_chi(1 << lane)])
    after = np.arange(len(before), dtype=np.uint32)
    return int(np.argmin(sum(negations[before >> 5 * y & 31, after >> 5 * y & 31] for y in range(5))))


def _row(lanes: int, y: int) -> int:
    return lanes >> 5 * y & 31


def _before_chi(lanes: int) -> int:
    """Where theta and pi leave the complements."""
    parities = _row(lanes, 0) ^ _row(lanes, 1) ^ _row(lanes, 2) ^ _row(lanes, 3) ^ _row(lanes, 4)

    def after_theta(x: int, y: int) -> int:
        return (lanes >> x + 5 * y ^ parities >> (x - 1) % 5 ^ parities >> (x + 1) % 5) & 1

    return sum(after_theta((x + 3 * y) % 5, x) << x + 5 * y for x in range(5) for y in range(5))


def _operands(x: int, term: _Term, after: int) -> list[tuple[int, bool]]:
    """Each as an index into b and then e, and whether it is needed complemented."""
    own = x, bool(after >> x & 1) != term.by_or
    return [own, ((x + 1) % 5 + 5 * term.from_result, not term.by_or), ((x + 2) % 5, term.by_or)]


def _is_complemented(index: int, before: int, after: int) -> bool:
    return bool((before | after << 5) >> index & 1)


@cache
def _circuit(before: int, after: int) -> tuple[int, tuple[_Term, ...]]:
    """The fewest negations for a row, and its terms."""

    def negations(terms: Sequence[_Term]) -> int:
        needed = {operand for x, term in enumerate(terms) for operand in _operands(x, term, after)}
        return sum(complemented != _is_complemented(index, before, after) for index, complemented in needed)

    kinds = [_Term(*flags) for flags in product((False, True), repeat=2)]
    acyclic = (terms for terms in product(kinds, repeat=5) if not all(term.from_result for term in terms))
    return min((negations(terms), terms) for terms in acyclic)
