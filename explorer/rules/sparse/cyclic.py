"""A vector of n bits as a window on an endless periodic one, so that a rotation is a shift."""

from functools import cache

from explorer.model.problem import Limb
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word
from explorer.model.program.routines import View


def load_shifted(p: Recorder, bits: int) -> Word:
    """A word that begins so many bits into the stream `low`, and ends in the stream `high`."""
    return p.load("low") >> bits ^ p.load("high") << p.limb.bits - bits if bits else p.load("low")


@cache
def _shifted_copy(bits: int, limb: Limb) -> Pass:
    p = Recorder(limb)
    p.store("margin", load_shifted(p, bits))
    return p.finish("wrap the top bits round")


def wrap(r: Builder, margin: View, vector: View, n: int) -> None:
    """Fill in the words that come before the vector's first: its top bits, as far as it has any."""
    top, bits = divmod(n, r.limb.bits)
    low, high = (vector.window(top - margin.length + ahead, margin.length) for ahead in (0, 1))
    r.sweep(_shifted_copy(bits, r.limb), margin=margin, low=low, high=high)


@cache
def _masking(bits: int) -> Pass:
    p = Recorder()
    p.store("new", p.load("old") & (1 << bits) - 1)
    return p.finish("clear the bits from n on")


def trim(r: Builder, vector: View, n: int) -> None:
    top, bits = divmod(n, r.limb.bits)
    r.sweep(_masking(bits), new=vector.part(top, 1), old=vector.part(top, 1))
