"""Where the transform evaluates, and the constants that follow from that.

A transform of 32 * 2^l bits evaluates at alpha + V_l, where V_l is spanned by the first l elements of the Cantor
basis. Each value stands for its 32 conjugates. alpha is chosen so that s_l(alpha) is one fixed gamma of degree 32.
Then no constant depends on l, and the transform works modulo Q = mu(s_l(x)), with mu the minimal polynomial of gamma.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate
from operator import xor

from explorer.rules.fafft.tower import DEGREE, beta, matrix_of, root, s
from explorer.xor.matrices import Matrix, apply, from_columns, solve
from hqcpy import RequestError

COLUMN_BITS = 5  # log2 of DEGREE
MAX_LAYERS = 15  # each takes a root of x^2 + x + c, and the Cantor basis ends at beta(31)


def times(x: int, y: int) -> int:
    return apply(matrix_of(x), y)


def offset_twiddle(group: int) -> int:
    """What the twiddle of a group of butterflies has beyond its layer's constant. It lies in a small subfield."""
    return reduce(xor, (beta(bit + 1) for bit in range(group.bit_length()) if group >> bit & 1), 0)


@dataclass(frozen=True)
class Points:
    gamma: int

    def __post_init__(self) -> None:
        if self.gamma >> DEGREE // 2 == 0:
            raise RequestError(f"{self.gamma:#x} lies in GF(2^16), so its encoding matrix is singular")

    @cached_property
    def layer_constants(self) -> list[int]:
        """s_i(alpha), from the first layer of butterflies on."""
        return list(accumulate(range(MAX_LAYERS), lambda above, _: root(above), initial=self.gamma))[1:]

    @cached_property
    def encoding(self) -> Matrix:
        """Column j is the product of s_k(gamma) over the set bits k of j."""
        columns = [1]
        for k in range(COLUMN_BITS):
            columns += [times(s(k, self.gamma), column) for column in columns]
        return from_columns(columns, DEGREE)

    @cached_property
    def decoding(self) -> Matrix:
        return from_columns([solve(self.encoding, DEGREE, 1 << i) for i in range(DEGREE)], DEGREE)

    @cached_property
    def wrapping(self) -> Matrix:
        """What the 16 columns above the transform's 32 turn into, modulo Q."""
        wrapped = (times(s(COLUMN_BITS, self.gamma), apply(self.encoding, 1 << j)) for j in range(DEGREE // 2))
        return from_columns([apply(self.decoding, value) for value in wrapped], DEGREE)

    @cached_property
    def modulus(self) -> int:
        """mu."""
        *powers, top = accumulate(range(DEGREE), lambda power, _: times(self.gamma, power), initial=1)
        return 1 << DEGREE | solve(from_columns(powers, DEGREE), DEGREE, top)

    def matrices(self) -> dict[str, tuple[Matrix, int]]:
        """Those that need an XOR program, with their widths."""
        layers = {f"layer {depth}": (matrix_of(c), DEGREE) for depth, c in enumerate(self.layer_constants)}
        return layers | {
            "encode": (self.encoding, DEGREE),
            "decode": (self.decoding, DEGREE),
            "wrap": (self.wrapping, DEGREE // 2),
        }
