"""Chi for processors without an and-not instruction, on a state that keeps some lanes complemented.

Chi maps a row b to the row e with e[x] = b[x] ^ (~b[x + 1] & b[x + 2]). If only b[x + 1] is held complemented, the
term in parentheses is one `and`. If only b[x + 2] is, the complement of the term is one `or`. Either saves a negation.

A row is a cycle of five, so two neighbours are always held alike. But wherever b[x + 2] is set, the result e[x + 1]
equals b[x + 1]. So e[x + 1] can stand in for b[x + 1] in the term, and it may be held the other way.

A set of lanes is an int with bit x + 5y for lane (x, y). Within one row, it is an int with bit x.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from explorer.keccak.constants import LANES
from explorer.model.program.passes import Word

COMPLEMENTED = 0x146311
"""The set of lanes that `best_lanes` finds. With it, the five rows need three negations in all."""

_ROW_MASK = 0b11111


class _Term(NamedTuple):
    """One way to compute the nonlinear term of e[x]."""

    by_or: bool  # An `or` computes the complement of the term, instead of an `and` the term itself.
    from_result: bool  # The result e[x + 1] stands in for b[x + 1].


class _Operand(NamedTuple):
    """A word that a term needs: b[x], or e[x] if it is `from_result`, and either complemented or not."""

    x: int
    from_result: bool
    complemented: bool

    def needs_negation(self, before: int, after: int) -> bool:
        """Return whether the word is held the other way. `before` and `after` are complemented in b and in e."""
        held_complemented = _contains(after if self.from_result else before, self.x)
        return held_complemented != self.complemented


def chi(b: Sequence[Word], lanes: int, y: int, columns: Sequence[int]) -> Iterator[Word]:
    """Yield the results of chi for row y, in the order of `columns`.

    The round takes and gives a state in which the set `lanes` is complemented.
    """
    before = _row(_before_chi(lanes), y)
    after = _row(lanes, y)
    _, terms = _best_terms(before, after)

    def word_of(operand: _Operand) -> Word:
        word = result(operand.x) if operand.from_result else b[operand.x]
        return ~word if operand.needs_negation(before, after) else word

    def result(x: int) -> Word:
        addend, first, second = map(word_of, _operands(x, terms[x], after))
        term = first | second if terms[x].by_or else first & second
        return addend ^ term

    return map(result, columns)


def best_lanes() -> int:
    """Search all 2^25 sets of lanes, and return the first with which a round needs the fewest negations."""
    import numpy as np

    row_sets = range(_ROW_MASK + 1)
    negations = np.array([[_best_terms(before, after)[0] for after in row_sets] for before in row_sets], np.uint8)
    # `_before_chi` is linear, so its table for all sets doubles with each further lane.
    before = np.zeros(1, np.uint32)
    for lane in range(LANES):
        before = np.concatenate([before, before ^ _before_chi(1 << lane)])
    after = np.arange(len(before), dtype=np.uint32)
    totals = sum(negations[(before >> (5 * y)) & _ROW_MASK, (after >> (5 * y)) & _ROW_MASK] for y in range(5))
    return int(np.argmin(totals))


def _contains(lanes: int, lane: int) -> bool:
    return bool((lanes >> lane) & 1)


def _row(lanes: int, y: int) -> int:
    return (lanes >> (5 * y)) & _ROW_MASK


def _before_chi(lanes: int) -> int:
    """Return the set of lanes that is complemented after theta, rho and pi, if `lanes` is before them."""
    parities = _row(lanes, 0) ^ _row(lanes, 1) ^ _row(lanes, 2) ^ _row(lanes, 3) ^ _row(lanes, 4)

    def after_theta(x: int, y: int) -> int:
        return ((_row(lanes, y) >> x) ^ (parities >> ((x - 1) % 5)) ^ (parities >> ((x + 1) % 5))) & 1

    # Pi brings lane (x + 3y, x) to (x, y).
    return sum(after_theta((x + 3 * y) % 5, x) << (x + 5 * y) for x in range(5) for y in range(5))


@cache
def _operands(x: int, term: _Term, after: int) -> tuple[_Operand, ...]:
    """Return the three words that e[x] is computed from: b[x], and the two operands of the term."""
    # The result is complemented if exactly one of b[x] and the term is.
    return (
        _Operand(x, from_result=False, complemented=_contains(after, x) != term.by_or),
        _Operand((x + 1) % 5, from_result=term.from_result, complemented=not term.by_or),
        _Operand((x + 2) % 5, from_result=False, complemented=term.by_or),
    )


@cache
def _best_terms(before: int, after: int) -> tuple[int, tuple[_Term, ...]]:
    """Return the fewest negations that a row needs, and five terms that achieve this."""

    def negations(terms: Sequence[_Term]) -> int:
        operands: set[_Operand] = set()
        for x, term in enumerate(terms):
            operands.update(_operands(x, term, after))
        return len([operand for operand in operands if operand.needs_negation(before, after)])

    ways = [_Term(by_or, from_result) for by_or, from_result in product((False, True), repeat=2)]
    # If all five terms used the next result, none could be computed first.
    acyclic = (terms for terms in product(ways, repeat=5) if not all(term.from_result for term in terms))
    return min((negations(terms), terms) for terms in acyclic)
