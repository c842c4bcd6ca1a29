"""The points at which the transform evaluates, and the constants that follow from them.

A transform of 32 * 2^l bits evaluates at the points alpha + V_l, where V_l is spanned by the first l elements of the
Cantor basis. Each value stands for its 32 conjugates. The offset alpha is chosen so that s_l(alpha) is one fixed
element gamma of degree 32. Then no constant depends on l, and the transform multiplies modulo Q = mu(s_l(x)), where mu
is the minimal polynomial of gamma. `basis` defines s_l and the polynomials X_j.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import xor

from explorer.rules.fafft.tower import DEGREE, beta, matrix_of, root, s
from explorer.xor.matrices import Matrix, apply, from_columns, solve
from hqcpy import RequestError

COLUMN_BITS = 5  # The encoding matrix has 2^5 columns, one for each bit of an element.
MAX_LAYERS = 15  # Each layer takes one more root of x^2 + x + c, and the Cantor basis ends at beta(31).


def times(x: int, y: int) -> int:
    """Return the product of two elements of GF(2^32)."""
    return apply(matrix_of(x), y)


def offset_twiddle(group: int) -> int:
    """Return what a group of butterflies adds to its layer's constant to get its twiddle. It lies in a subfield."""
    return reduce(xor, (beta(bit + 1) for bit in range(group.bit_length()) if (group >> bit) & 1), 0)


@dataclass(frozen=True)
class Points:
    """The constants of all transforms for one choice of gamma."""

    gamma: int

    def __post_init__(self) -> None:
        if self.gamma >> (DEGREE // 2) == 0:
            raise RequestError(f"{self.gamma:#x} lies in GF(2^16), so its encoding matrix is singular")

    @cached_property
    def layer_constants(self) -> list[int]:
        """Return the constant of each layer of butterflies. That of layer d is s_(l - 1 - d)(alpha)."""
        constants = [root(self.gamma)]
        while len(constants) < MAX_LAYERS:
            constants.append(root(constants[-1]))
        return constants

    @cached_property
    def encoding(self) -> Matrix:
        """Return the matrix that encodes 32 coefficients as one element. Its column j is X_j(gamma)."""
        columns = [1]
        for k in range(COLUMN_BITS):
            columns += [times(s(k, self.gamma), column) for column in columns]
        return from_columns(columns, DEGREE)

    @cached_property
    def decoding(self) -> Matrix:
        """Return the inverse of `encoding`."""
        return from_columns([solve(self.encoding, DEGREE, 1 << i) for i in range(DEGREE)], DEGREE)

    @cached_property
    def wrapping(self) -> Matrix:
        """Return the matrix whose column j writes X_(32 + j)(gamma) as a sum of the first 32, for j below 16.

        It says where the coefficients above the transform end up when a product is reduced modulo Q.
        """
        wrapped = (times(s(COLUMN_BITS, self.gamma), apply(self.encoding, 1 << j)) for j in range(DEGREE // 2))
        return from_columns([apply(self.decoding, value) for value in wrapped], DEGREE)

    @cached_property
    def modulus(self) -> int:
        """Return mu, the minimal polynomial of gamma."""
        powers = [1]
        for _ in range(DEGREE):
            powers.append(times(self.gamma, powers[-1]))
        lower_terms = solve(from_columns(powers[:DEGREE], DEGREE), DEGREE, powers[DEGREE])
        return (1 << DEGREE) | lower_terms

    def matrices(self) -> dict[str, tuple[Matrix, int]]:
        """Return each matrix that needs an XOR program, and its number of columns, by the program's name."""
        layers = {f"layer {depth}": (matrix_of(c), DEGREE) for depth, c in enumerate(self.layer_constants)}
        return layers | {
            "encode": (self.encoding, DEGREE),
            "decode": (self.decoding, DEGREE),
            "wrap": (self.wrapping, DEGREE // 2),
        }
