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


def supports(n, weight):
    """Random, bunched at either end, evenly spread, and on the grid points of several gap bounds."""
    yield from (random.Random(n).sample(range(n), weight), range(weight), range(n - weight, n))
    yield [i * (n - 1) // max(weight - 1, 1) for i in range(weight)]
    for pitch in (32, 224, 992):
        yield list(dict.fromkeys([*range(0, n, pitch), *range(n - 1, -1, -1)]))[:weight]


def sparse_plan_texts():
    """Any sparse rule with any settings, or a dense plan behind the routing network."""
    style, unroll = st.sampled_from(["looped", "unrolled"]), st.sampled_from([1, 3, 4, 16])
    passes = st.integers(1, 7), st.integers(0, 4), st.integers(1, 4)
    return st.one_of(
        st.builds("GAPS[stages={},fine={},coarse={},unroll={},{}]".format, *passes, unroll, style),
        st.builds("DIRECT[group={},joint={},unroll={},{}]".format, st.integers(1, 7), st.integers(0, 1), unroll, style),
        st.builds("BARREL[{}]".format, style),
        st.builds("ROUTE[{}](KA2(BIT[looped]))".format, style),
    )


def _node(names):
    return st.builds(str.__add__, st.sampled_from(names), st.sampled_from(["", "", "[looped]", "[unrolled]"]))


def plan_texts(levels=2):
    """Any stack of splits over any leaf."""

    def nest(splits, leaf):
        return "".join(f"{split}(" for split in splits) + leaf + ")" * len(splits)

    splits = st.lists(_node(["KA2", "KA3", "KA5", "TC3", "TC4", "SB"]), max_size=levels)
    return st.builds(nest, splits, _node(["R16", "R16", "R8", "WIN", "BIT"]))
