"""Products computed in a way that shares nothing with the toolkit, and plans to try them on."""

import random

import numpy as np
from hypothesis import strategies as st


def ring_product(a, b, n):
    """Convolve the coefficients as integers, wrap them around, and keep the parities."""
    x, y = (np.array([int(bit) for bit in reversed(f"{v:0{n}b}")], float) for v in (a, b))
    counts = np.rint(np.fft.irfft(np.fft.rfft(x, 2 * n) * np.fft.rfft(y, 2 * n), 2 * n)).astype(int)
    return int("".join(map(str, ((counts[:n] + counts[n:]) % 2)[::-1])), 2)


def operands(n):
    rng, ones = random.Random(n), (1 << n) - 1
    return [(ones, ones), (rng.getrandbits(n), rng.getrandbits(n)), (1 << n - 1, rng.getrandbits(n))]


def _node(names):
    return st.builds(str.__add__, st.sampled_from(names), st.sampled_from(["", "", "[looped]", "[unrolled]"]))


def plan_texts(levels=2):
    """Any stack of splits over any leaf."""

    def nest(splits, leaf):
        return "".join(f"{split}(" for split in splits) + leaf + ")" * len(splits)

    splits = st.lists(_node(["KA2", "KA3", "KA5", "TC3", "TC4", "SB"]), max_size=levels)
    return st.builds(nest, splits, _node(["R16", "R16", "WIN", "BIT"]))
