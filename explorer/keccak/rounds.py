"""A round as a pass. It takes the parities of the state's columns, and sums those of the next as it goes.

A lane is two words, or one. The length of `owed`, which has an entry for each word of the state, says which.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from explorer.keccak import complement
from explorer.keccak.constants import LANE_BITS, LANES, rho_offsets
from explorer.model.program.passes import Pass, Recorder, Word

STATE_WORDS, PARITY_WORDS = 50, 10
_RHO = rho_offsets()


class Row(NamedTuple):
    """The five words (x, y, h) of a round's result, which chi computes together, from x = `first` on."""

    y: int
    h: int
    first: int = 0

    @property
    def columns(self) -> list[int]:
        return [(self.first + i) % 5 for i in range(5)]

    def source(self, x: int, halves: int = 2) -> tuple[int, int, int]:
        """The word that rho and pi bring here. A rotation by an odd amount swaps the halves."""
        lane = (x + 3 * self.y) % 5, x
        return *lane, (self.h + _RHO[lane]) % halves


class _Half(NamedTuple):
    """`word`, once it is rotated left by `owed` bits. A result owes what its left operand owes."""

    word: Word
    width: int
    deferred: int = 0

    def owing(self, bits: int) -> Word:
        right = (bits - self.deferred) % self.width
        return self.word.recorder.apply("ror", self.word, imm=right)[0] if right else self.word

    def __xor__(self, other: _Half) -> _Half:
        return self._replace(word=self.word ^ other.owing(self.deferred))

    def without(self, other: _Half) -> _Half:
        return self._replace(word=self.word.without(other.owing(self.deferred)))


def _loaded(p: Recorder, stem: str, count: int, deferred: Sequence[int]) -> list[_Half]:
    return [_Half(word, LANES * LANE_BITS // len(deferred), bits) for word, bits in zip(p.loads(stem, count), deferred)]


def parity_pass(deferred: Sequence[int]) -> Pass:
    """The parities of the state a, as the first round takes them."""
    p, columns = Recorder(), len(deferred) // 5
    a = _loaded(p, "a", len(deferred), deferred)
    for column, total in enumerate(a[:columns]):
        for half in a[column + columns :: columns]:
            total ^= half
        p.store(f"sum{column}", total.word)
    return p.finish("the parities of the columns", laid_out=True)


def round_pass(
    rows: Sequence[Row], deferred: Sequence[int], *, lazy: bool, complemented: int = 0
) -> tuple[Pass, list[int]]:
    """From the state a and its parities c to the state e and its sums; and what the words of e owe.

    A parity owes what the word of its column in row 0 owes. Unless the round is `lazy`, it rotates at once.
    Then it can also keep a set of lanes `complemented`, and do without and-not.
    """
    halves = len(deferred) // LANES

    def at(x: int, y: int, h: int) -> int:
        return halves * (x % 5 + 5 * y) + h % halves

    def rotated(source: _Half, bits: int, h: int) -> _Half:
        """Half h of a rotated lane, from the half that lands there."""
        half = source._replace(deferred=(source.deferred + (bits + halves - 1 - h) // halves) % source.width)
        return half if lazy else _Half(half.owing(0), half.width)

    def chi(b: Mapping[int, _Half], row: Row) -> Iterator[_Half]:
        if not complemented:
            return (b[x] ^ b[(x + 2) % 5].without(b[(x + 1) % 5]) for x in row.columns)
        words = complement.chi([b[x].word for x in range(5)], complemented, row.y, row.columns)
        return (_Half(word, b[0].width) for word in words)

    p, sums, deferred_after = Recorder(), dict[int, _Half](), list(deferred)
    a, c = _loaded(p, "a", len(deferred), deferred), _loaded(p, "c", 5 * halves, deferred)
    needed = dict.fromkeys(row.source(x, halves)[::2] for row in rows for x in row.columns)
    d = {(x, h): c[at(x - 1, 0, h)] ^ rotated(c[at(x + 1, 0, 1 - h)], 1, h) for x, h in reversed(needed)}
    for row in rows:
        b = {}
        for x in row.columns:
            i, j, h = row.source(x, halves)
            # Lane (0, 0) never owes anything, and every other debt derives from it. So debts do not grow.
            theta = d[i, h] ^ a[at(i, j, h)] if i or j else a[h] ^ d[i, h]
            b[x] = rotated(theta, _RHO[i, j], row.h)
        for x, e in zip(row.columns, chi(b, row)):
            if x == row.y == 0:
                e ^= _Half(p.load(f"constant{row.h}"), e.width)  # iota
            index, column = at(x, row.y, row.h), at(x, 0, row.h)
            p.store(f"e{index}", e.word)
            deferred_after[index] = e.deferred
            sums[column] = e if column not in sums else sums[column] ^ e if row.y else e ^ sums[column]
    p.stores("sum", (sums[column].word for column in range(5 * halves)))
    return p.finish("theta, rho, pi, chi and iota", laid_out=True), deferred_after
