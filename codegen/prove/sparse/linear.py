"""Words that are exact linear functions of some vectors, in a table with one column for each value of a secret.

A *source* is a vector of n bits that repeats without end, so a rotation of it is a shift. A *term* is a window on a
source under a mask: bit j of the term is bit offset + j of the source if the mask has bit j. In each *case*, which is
one value of the secret, a word is the XOR of a constant and some terms. A *wild* bit may be anything.

The operations have the names of `codegen.run.lifted.ARITHMETIC`, and work on all cases at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from codegen.run.lifted import ARITHMETIC
from explorer.model.problem import WORD_BITS, WORD_MASK

_Array = np.typing.NDArray[np.int64]


@dataclass(frozen=True)
class LinearTable:
    """A table in normal form, so tables of the same function are equal. If all cases agree, it has one column."""

    n: int
    cases: int
    data: bytes  # The rows are the constant, the wild bits, and each term as (source * n + offset) * 2^32 + mask.

    @staticmethod
    def known(n: int, words: ArrayLike) -> LinearTable:
        """Return the table of one word, or of a word for each case."""
        return _normal(n, words, 0)

    @staticmethod
    def unknown(n: int, bits: int = WORD_MASK) -> LinearTable:
        return _normal(n, 0, bits)

    @staticmethod
    def window(n: int, source: int, offsets: ArrayLike) -> LinearTable:
        """Return the 32 bits of a source from one offset on, or from an offset for each case."""
        starts = source * n + np.array(offsets, np.int64, ndmin=2) % n
        return _normal(n, 0, 0, _terms(starts, WORD_MASK))

    @cached_property
    def rows(self) -> _Array:
        return np.frombuffer(self.data, np.int64).reshape(-1, self.cases)

    @property
    def ones(self) -> _Array:
        return self.rows[0]  # type: ignore[no-any-return]

    @property
    def wild(self) -> _Array:
        return self.rows[1]  # type: ignore[no-any-return]

    @property
    def terms(self) -> _Array:
        return self.rows[2:]

    @property
    def varying(self) -> _Array:
        """The bits that are not constant in each case."""
        return self.wild | np.bitwise_or.reduce(self.terms, axis=0) & WORD_MASK  # type: ignore[no-any-return]

    @cached_property
    def is_known(self) -> bool:
        """Whether the word depends on the case alone."""
        return not self.varying.any()

    def some_offset(self) -> int | None:
        """Return the offset of one term, if there is any."""
        return (int(self.terms.max()) >> WORD_BITS) % self.n if len(self.terms) else None

    def nonzero_cases(self) -> list[int]:
        return np.flatnonzero(self.rows.any(axis=0)).tolist()

    def moved(self, distance: int) -> LinearTable:
        """Return the word that reads its sources so many bits further up."""
        if distance % self.n == 0:
            return self
        return _normal(self.n, self.ones, self.wild, _terms(_moved_starts(self, distance), self.terms & WORD_MASK))


def xor(x: LinearTable, y: LinearTable) -> LinearTable:
    return _normal(x.n, x.ones ^ y.ones, x.wild | y.wild, x.terms, y.terms)


def and_(x: LinearTable, y: LinearTable) -> LinearTable:
    """A bit stays linear unless it varies in both operands."""
    wild = x.varying & y.varying | x.wild & y.ones | y.wild & x.ones
    return _normal(x.n, x.ones & y.ones, wild, x.terms & (y.ones | ~WORD_MASK), y.terms & (x.ones | ~WORD_MASK))


def or_(x: LinearTable, y: LinearTable) -> LinearTable:
    return xor(xor(x, y), and_(x, y))


def select(mask: LinearTable, if_set: LinearTable, if_clear: LinearTable) -> LinearTable:
    return xor(and_(mask, if_set), and_(xor(mask, LinearTable.known(mask.n, WORD_MASK)), if_clear))


def shl(x: LinearTable, amount: LinearTable) -> LinearTable:
    if not amount.is_known:
        return LinearTable.unknown(x.n)
    return _shifted(x, np.minimum(amount.ones, WORD_BITS))


def shr(x: LinearTable, amount: LinearTable) -> LinearTable:
    if not amount.is_known:
        return LinearTable.unknown(x.n)
    return _shifted(x, -np.minimum(amount.ones, WORD_BITS))


def _on_known(name: str, *operands: LinearTable) -> LinearTable:
    n = operands[0].n
    if not all(x.is_known for x in operands):
        return LinearTable.unknown(n)
    columns = np.broadcast_arrays(*(x.ones for x in operands))
    return LinearTable.known(n, list(map(ARITHMETIC[name], *(words.tolist() for words in columns))))


Operation = Callable[..., LinearTable]

# These are not linear, so they are followed only on words that depend on the case alone.
sar: Operation = partial(_on_known, "sar")
add: Operation = partial(_on_known, "add")
sub: Operation = partial(_on_known, "sub")
below: Operation = partial(_on_known, "below")
equal: Operation = partial(_on_known, "equal")
leading_zeros: Operation = partial(_on_known, "leading_zeros")


def shifted_in(x: LinearTable, carry: LinearTable, factor: LinearTable) -> LinearTable:
    """Return the low word of x + carry + x * factor. If the factor is 2^s - 1 and carry < 2^s, that is a shift by s."""
    return xor(shl(x, _shift_of(carry, factor)), carry)


def shifted_out(x: LinearTable, carry: LinearTable, factor: LinearTable) -> LinearTable:
    """Return the high word of the same sum."""
    return shr(x, sub(LinearTable.known(x.n, WORD_BITS), _shift_of(carry, factor)))


def _shift_of(carry: LinearTable, factor: LinearTable) -> LinearTable:
    mask = factor.ones
    if not factor.is_known or (mask & mask + 1).any() or ((carry.ones | carry.varying) & ~mask).any():
        return LinearTable.unknown(factor.n)
    return LinearTable.known(factor.n, np.bitwise_count(mask))


def choose(choice: LinearTable, *options: LinearTable) -> LinearTable:
    """Return the first option where `choice` has its least value, the second where it has the next, and so on."""
    if not choice.is_known or any(option.cases > 1 for option in options):
        return LinearTable.unknown(choice.n)
    columns = np.zeros((max(len(option.rows) for option in options), len(options)), np.int64)
    for index, option in enumerate(options):
        columns[: len(option.rows), index] = option.rows[:, 0]
    rows = columns[:, np.unique(choice.ones, return_inverse=True)[1]]
    return _normal(choice.n, rows[0], rows[1], rows[2:])


def _shifted(x: LinearTable, up: _Array) -> LinearTable:
    """Shift up by -32 to 32 bits."""

    def shift(masks: _Array) -> _Array:
        shifted: _Array = (masks & WORD_MASK) << np.maximum(up, 0) >> np.maximum(-up, 0)
        return shifted & WORD_MASK

    return _normal(x.n, shift(x.ones), shift(x.wild), _terms(_moved_starts(x, -up), shift(x.terms)))


def _moved_starts(x: LinearTable, distance: _Array | int) -> _Array:
    sources, offsets = np.divmod(x.terms >> WORD_BITS, x.n)
    return sources * x.n + (offsets + distance) % x.n  # type: ignore[no-any-return]


def _terms(starts: _Array, masks: _Array | int) -> _Array:
    return starts << WORD_BITS | masks


def _normal(n: int, ones: ArrayLike, wild: ArrayLike, *term_lists: _Array) -> LinearTable:
    """Return the table of an XOR of at most two lists of terms. Within a list, no two terms may start at one bit."""
    rows = np.array(np.broadcast_arrays(np.atleast_1d(ones), wild, *(row for terms in term_lists for row in terms)))
    rows = rows.astype(np.int64)
    rows[0] &= ~rows[1]
    terms = _sorted(rows[2:] & ~rows[1])
    twins = terms[1:] >> WORD_BITS == terms[:-1] >> WORD_BITS
    twins &= terms[:-1] != 0
    terms[1:] ^= np.where(twins, terms[:-1] & WORD_MASK, 0)
    terms[:-1][twins] = 0
    rows = np.concatenate([rows[:2], _sorted(terms)])
    if (rows == rows[:, :1]).all():
        rows = rows[:, :1]
    return LinearTable(n, rows.shape[1], rows.tobytes())


def _sorted(terms: _Array) -> _Array:
    """Sort the terms of each case, with a zero for each empty one. Leave out the rows that have only zeros."""
    terms = np.sort(np.where(terms & WORD_MASK, terms, 0), axis=0)
    return terms[terms.any(axis=1)]
