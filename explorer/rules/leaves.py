"""Leaves: rules that finish a problem of any length, with a row of word products for each word of b."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cache, cached_property

from explorer.model.problem import WORD, WORD_BITS, Limb
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word, delay
from explorer.model.program.routines import View
from explorer.model.rule import Rule
from explorer.rules import radix8, radix16


class Leaf(Rule):
    @abstractmethod
    def word_product(self, a: Word, b: Word) -> tuple[Word, Word]:
        """The low and the high word of a public word times a secret one."""

    def prepare(self, r: ProductBuilder, b: View) -> dict[str, View]:
        """Record what a whole row shares, and name any further streams that `word_product` reads."""
        return {}

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        words = r.problem.words

        def row(b: View, c: View, known: int) -> None:
            r.sweep(self._row(r.limb), a=r.a, b=b.every(0), old=c.part(0, known), c=c, **self.prepare(r, b))

        row(r.b.part(0, 1), r.c.part(0, words + 1), known=0)
        with r.loop(words - 1) as i:
            row(r.b.part(1, 1).moving(i, 1), r.c.part(1, words + 1).moving(i, 1), known=words)

    def _row(self, limb: Limb) -> Pass:
        if limb not in self._rows:
            p = Recorder(limb)
            lo, hi = self.word_product(p.load("a"), p.load("b"))
            p.store("c", lo ^ delay(hi, 1) ^ p.load("old"))
            self._rows[limb] = p.finish(f"{self.name} word products")
        return self._rows[limb]

    @cached_property
    def _rows(self) -> dict[Limb, Pass]:
        return {}


def _add_shifted(total: tuple[Word, Word], word: Word, bits: int) -> tuple[Word, Word]:
    lo, hi = total
    return lo ^ (word << bits), hi ^ (word >> (word.bits - bits)) if bits else hi


def _add_bit_products(total: tuple[Word, Word], word: Word, scanned: Word, bits: range) -> tuple[Word, Word]:
    for bit in bits:
        total = _add_shifted(total, word & scanned.spread(bit), bit)
    return total


class Radix16(Leaf):
    name = "R16"
    summary = "radix 16, on the integer multiplier"
    multiplies = True
    limbs = (WORD, Limb(64))

    def word_product(self, a: Word, b: Word) -> tuple[Word, Word]:
        return radix16.word_product(a, b) if a.bits == WORD_BITS else radix16.wide_product(a, b)


class Radix8(Leaf):
    name = "R8"
    summary = "radix 8, on the low word of the integer multiplier"
    multiplies = True

    def word_product(self, a: Word, b: Word) -> tuple[Word, Word]:
        return radix8.word_product(a, b)


class BitSerial(Leaf):
    name = "BIT"
    summary = "bit by bit"
    limbs = (WORD, Limb(64))

    def word_product(self, a: Word, b: Word) -> tuple[Word, Word]:
        return _add_bit_products((a.recorder.zero,) * 2, b, a, range(a.bits))


class Window(Leaf):
    """Tabulates the 16 multiples of the secret word, and looks them up by the nibbles of the public one.

    The table leaves out the top three bits of the secret word, so that each multiple fits a word.
    """

    name = "WIN"
    summary = "a window table, indexed by the public operand"
    limbs = (WORD, Limb(64))
    _WIDTH = 4

    def prepare(self, r: ProductBuilder, b: View) -> dict[str, View]:
        table = r.temporary(1 << self._WIDTH)
        r.sweep(_tabulate(self._WIDTH, r.limb), b=b, **{f"multiple{i}": table.part(i, 1) for i in range(table.length)})
        return {"table": table.every(0)}

    def word_product(self, a: Word, b: Word) -> tuple[Word, Word]:
        p = a.recorder
        total = _add_bit_products((p.zero, p.zero), a, b, range(a.bits - self._WIDTH + 1, a.bits))
        for bit in range(0, a.bits, self._WIDTH):
            nibble = (a >> bit) & ((1 << self._WIDTH) - 1)
            total = _add_shifted(total, p.lookup("table", nibble << p.limb.words.bit_length() - 1), bit)
        return total


@cache
def _tabulate(width: int, limb: Limb) -> Pass:
    p = Recorder(limb)
    b, multiples = p.load("b") & (limb.ones >> (width - 1)), [p.zero]
    for bit in range(width):
        multiples += [multiple ^ (b << bit) for multiple in multiples]
    p.stores("multiple", multiples)
    return p.finish("window table")


R16, R8, WIN, BIT = Radix16(), Radix8(), Window(), BitSerial()
