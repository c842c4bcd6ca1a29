"""The transform on Python ints. It is there to be read and to test against; the other modules record the fast code.

A polynomial is an int whose bit i is the coefficient of x^i. This multiplies x^3 by x + 1 step by step, with a
transform of 2 layers, which has 4 elements and holds 128 bits:

>>> bin(convert(0b1000))  # x^3 is X_3 + X_2 + X_1.
'0b1110'
>>> a_values = butterflies(encode(convert(0b1000), layers=2))
>>> b_values = butterflies(encode(convert(0b11), layers=2))
>>> c_values = pointwise(a_values, b_values)
>>> bin(convert(decode(butterflies(c_values, inverse=True)), inverse=True))
'0b11000'
"""

from explorer.rules.fafft import stored, tower
from explorer.rules.fafft.basis import Conversion
from explorer.rules.fafft.points import COLUMN_BITS, MAX_LAYERS, offset_twiddle
from explorer.xor.matrices import Matrix, apply, from_columns
from hqcpy import RequestError
from hqcpy.errors import require_int
from hqcpy.ring import carryless, low


def convert(f: int, *, inverse: bool = False) -> int:
    """Return f in the basis of the X_j, given in that of the monomials; or the other way round."""
    log = f.bit_length().bit_length()
    all_ones = (1 << (1 << log)) - 1
    for division in Conversion(log).divisions(inverse):
        chunk_ones = (1 << (2 * division.half)) - 1
        chunk_starts = all_ones // chunk_ones  # This has the lowest bit of each chunk set.
        for bits in division.moves(inverse):
            mask = chunk_starts * ((1 << bits.stop) - (1 << bits.start))
            f ^= (f & mask) >> (division.half - division.shift)
    return f


def encode(g: int, layers: int) -> list[int]:
    """Return 2^layers field elements. Element i encodes the bits i, i + 2^layers, i + 2 * 2^layers, ... of g."""
    return [apply(stored.points().encoding, column) for column in _columns(g, layers)]


def decode(elements: list[int]) -> int:
    """Return the polynomial that `encode` turns into these elements."""
    return _from_columns(stored.points().decoding, elements)


def butterflies(elements: list[int], *, inverse: bool = False) -> list[int]:
    """Return the values of an encoded polynomial, or with `inverse` the encoded polynomial that has these values.

    Value i is taken at alpha plus the point whose coordinates in the Cantor basis are the bits of i.
    """
    values = list(elements)
    depths = range(len(values).bit_length() - 1)
    for depth in reversed(depths) if inverse else depths:
        half = len(values) >> (depth + 1)
        lower = [i for i in range(len(values)) if not i & half]
        constant = stored.points().layer_constants[depth]
        twiddles = [constant ^ offset_twiddle(i // (2 * half)) for i in lower]
        p0 = [values[i] for i in lower]
        p1 = [values[i + half] for i in lower]
        if inverse:
            p1 = tower.add(p1, p0)
            p0 = tower.add(p0, pointwise(twiddles, p1))
        else:
            p0 = tower.add(p0, pointwise(twiddles, p1))
            p1 = tower.add(p1, p0)
        for i, x0, x1 in zip(lower, p0, p1):
            values[i], values[i + half] = x0, x1
    return values


def pointwise(xs: list[int], ys: list[int]) -> list[int]:
    """Return the products of the elements in pairs. They are bitsliced, so that one multiplication does them all."""
    x_slices, y_slices = from_columns(xs, tower.DEGREE), from_columns(ys, tower.DEGREE)
    return list(from_columns(tower.multiply(x_slices, y_slices), len(xs)))


def multiply(a: int, b: int, layers: int) -> int:
    """Return a * b by a transform of N = 32 * 2^layers bits. The product may have up to 1.5 N bits.

    The transform gives the product modulo Q. Recovering the whole product from that is called the lift. In the basis
    X_j, the coefficients from N up depend only on the top of the product, which a half product gives. They have wrapped
    around through a fixed matrix, so adding their image undoes that.
    """
    size = 1 << (require_int("layers", layers, 1, MAX_LAYERS) + COLUMN_BITS)
    length = max(a, b).bit_length()
    if 2 * length - 1 > size + size // 2:
        raise RequestError(f"a transform of {size} bits cannot hold a product of {2 * length - 1}, even with its lift")
    a_values = butterflies(encode(convert(a), layers))
    b_values = butterflies(encode(convert(b), layers))
    residue = decode(butterflies(pointwise(a_values, b_values), inverse=True))

    dropped = size - length  # This many low bits of an operand cannot reach x^N.
    top = convert(carryless(a >> dropped, b >> dropped) >> max(0, size - 2 * dropped))
    wrapped = _from_columns(stored.points().wrapping, _columns(top, layers))
    return convert((residue ^ wrapped) | (top << size), inverse=True)


def _columns(g: int, layers: int) -> list[int]:
    """Write g as 32 rows of 2^layers bits, and return the columns."""
    width = 1 << layers
    rows = [low(g >> (j * width), width) for j in range(tower.DEGREE)]
    return list(from_columns(rows, width))


def _from_columns(matrix: Matrix, columns: list[int]) -> int:
    """Apply the matrix to each column, and return the resulting 32 rows as one polynomial."""
    rows = from_columns([apply(matrix, column) for column in columns], tower.DEGREE)
    return sum(row << (j * len(columns)) for j, row in enumerate(rows))
