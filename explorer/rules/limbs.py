"""From the words of the C interface to wider limbs."""

from collections.abc import Mapping
from functools import cache

from explorer.model.problem import WORD, Limb, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder
from explorer.model.program.routines import View
from explorer.model.rule import Rule


@cache
def _conversion(operation: str) -> Pass:
    p = Recorder()
    p.store("new", p.apply(operation, p.load("old"))[0])
    return p.finish(f"{operation} the bits")


class Widen(Rule):
    """The operands are copied into limbs that are whole and aligned, and the result is copied back."""

    inlines = False
    widens = True

    def __init__(self, limb: Limb) -> None:
        self.limb, self.needs = limb, frozenset({f"{limb.bits}-bit"})
        self.name = f"{'D' if limb.bit_interleaved else 'L'}{limb.bits}"
        self.summary = f"the same product on {'dealt ' * limb.bit_interleaved}limbs of {limb.bits} bits"

    def applies(self, problem: Problem) -> bool:
        return problem.n is not None and (problem.weight is not None or not self.limb.bit_interleaved)

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        assert r.problem.n
        wide = Problem.ring(r.problem.n, publics=r.problem.publics, weight=r.problem.weight, limb=self.limb)
        c, a = (r.temporary(wide.words, like=r.c, limb=self.limb) for _ in "ca")
        b = r.b if wide.weight else r.temporary(wide.words, limb=self.limb)
        for way in range(wide.publics):
            self._bring(r, a.way(way), r.a.way(way))
        if not wide.weight:
            self._bring(r, b, r.b)
        r.solve(wide, c, a, b)
        for way in range(wide.publics):
            self._return(r, r.c.way(way), c.way(way))

    def _bring(self, r: ProductBuilder, limbs: View, words: View) -> None:
        whole, rest, padded = self._parts(r, words)
        r.copy(padded.cast(WORD), rest)
        self._convert(r, "deal", limbs.part(0, whole.length), whole)
        self._convert(r, "deal", limbs.part(whole.length, padded.length), padded)

    def _return(self, r: ProductBuilder, words: View, limbs: View) -> None:
        whole, rest, padded = self._parts(r, words)
        self._convert(r, "collect", padded, limbs.part(whole.length, padded.length))
        self._convert(r, "collect", whole, limbs.part(0, whole.length))
        r.copy(rest, padded.cast(WORD).part(0, rest.length))

    def _parts(self, r: ProductBuilder, words: View) -> tuple[View, View, View]:
        """The limbs that can be accessed where they are; the other words; and limbs that those pass through."""
        plain = Limb(self.limb.bits)
        whole = words.cast(plain) if words.stride == 1 else r.temporary(0, limb=plain)
        rest = words.part(whole.length * plain.words, words.length)
        return whole, rest, r.temporary(-(-rest.length // plain.words), limb=plain)

    def _convert(self, r: ProductBuilder, operation: str, new: View, old: View) -> None:
        if self.limb.bit_interleaved:
            r.sweep(_conversion(operation), new=new, old=old)
        else:
            r.copy(new, old)


PLAIN = tuple(Widen(Limb(bits)) for bits in (64, 128, 256, 512))
BIT_INTERLEAVED = tuple(Widen(Limb(bits, bit_interleaved=True)) for bits in (256, 512))
