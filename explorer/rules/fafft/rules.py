"""Products by the Frobenius additive FFT. `explorer.fafft.reference` has the same steps on plain ints."""

from collections.abc import Mapping, Sequence

from explorer.model.problem import WORD_BITS, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.routines import View
from explorer.model.rule import Rule
from explorer.rules.fafft import blocks, butterflies, conversion
from explorer.rules.fafft.blocks import BLOCK, SMALL_PIECE
from explorer.rules.fafft.points import COLUMN_BITS, MAX_LAYERS
from hqcpy.errors import RequestError, require_int

_LEAST_LOG = COLUMN_BITS + butterflies.LANE_BITS + 1  # two blocks


class Transform:
    """The steps of a transform of 2^log bits, as a rule records them."""

    def __init__(self, r: ProductBuilder, log: int, fuse: int, piece: int) -> None:
        self.layers = require_int("log", log, _LEAST_LOG, COLUMN_BITS + MAX_LAYERS) - COLUMN_BITS
        self.words = 1 << self.layers
        self._r, self._fuse, self._piece = r, require_int("fuse", fuse, 0, self.layers), piece
        if piece not in (SMALL_PIECE, BLOCK) or (piece == SMALL_PIECE and fuse):
            raise RequestError(f"piece must be {BLOCK}, or {SMALL_PIECE} if no layer is fused")

    def forward(self, operand: View) -> View:
        g, spectrum = self._whole_columns(operand.length), self._r.temporary(self.words)
        self._convert(g, operand)
        self._r.run(blocks.encode(self.words, g.length, self._piece), spectrum, g)
        self._butterflies(spectrum, inverse=False)
        return spectrum

    def multiply(self, spectrum: View, other: View) -> None:
        self._r.run(blocks.pointwise(self.words, self._piece), spectrum, self._scratch(), other)

    def inverse(self, c: View, spectrum: View, top: View) -> None:
        """`top` has the words of the product that lie above the transform."""
        self._butterflies(spectrum, inverse=True)
        g = self._whole_columns(c.length)
        if top.length:
            self._convert(g.part(self.words, self.words), top)
        self._r.run(blocks.decode(self.words, g.length, self._piece), g, spectrum)
        self._r.run(conversion.convert(_round_up(c.length, conversion.GRAIN), inverse=True), g)
        self._r.copy(c, g)

    def _convert(self, g: View, f: View) -> None:
        self._r.copy(g, f)
        self._r.run(conversion.convert(_round_up(f.length, conversion.GRAIN), inverse=False), g)

    def _butterflies(self, spectrum: View, *, inverse: bool) -> None:
        self._r.run(butterflies.butterflies(self.layers, self._fuse, self._piece, inverse), spectrum, self._scratch())

    def _whole_columns(self, length: int) -> View:
        return self._r.temporary(_round_up(length, max(conversion.GRAIN, self.words // BLOCK)))

    def _scratch(self) -> View:
        return self._r.temporary(butterflies.scratch_words(self._piece))


def _round_up(length: int, multiple: int) -> int:
    return length + -length % multiple


class Fafft(Rule):
    """With `lifts`, the transform is shorter than the product, and a half product of the top words makes up for it."""

    inlines = False
    pays_from = 128

    def __init__(self, name: str, summary: str, *, lifts: bool) -> None:
        self.name, self.summary, self._lifts = name, summary, lifts

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        log = max(_LEAST_LOG, (2 * WORD_BITS * problem.words - 1).bit_length() - self._lifts)
        return [{"log": log, "fuse": 0, "piece": piece} for piece in (BLOCK, SMALL_PIECE)]

    def choices_at_the_top(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        plain = self.choices(problem)[0]
        return [{**plain, "fuse": fuse} for fuse in (1, 2, butterflies.LANE_BITS, plain["log"] - COLUMN_BITS)]

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        transform, words = Transform(r, **settings), r.problem.words
        above = 2 * words - transform.words
        sizes = f"a transform of 2^{settings['log']} bits", f"a product of {2 * WORD_BITS * words:,}"
        if above > (transform.words // 2 if self._lifts else 0):
            remedy = "even with its lift, which adds half" if self._lifts else "without the lift of CRT"
            raise RequestError(f"{sizes[0]} cannot hold {sizes[1]} {remedy}")
        if self._lifts and above <= 0:
            raise RequestError(f"{sizes[0]} holds {sizes[1]}, so there is nothing to lift; use FAFFT")
        secret, top = transform.forward(r.b), r.temporary(max(0, above), like=r.c)
        for way in range(r.problem.publics):
            spectrum = transform.forward(r.a.way(way))
            transform.multiply(spectrum, secret)
            if self._lifts and not way:
                r.multiply(top, r.a.part(words - above, above), r.b.part(words - above, above), high=True)
            transform.inverse(r.c.way(way), spectrum, top.way(way))


FAFFT = Fafft("FAFFT", "the Frobenius additive FFT over GF(2^32)", lifts=False)
CRT = Fafft(
    "CRT", "a Frobenius additive FFT for the low part of the product, and a half product for its top", lifts=True
)
