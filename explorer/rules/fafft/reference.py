"""The transform on Python ints, one element at a time. It is there to be read; `explorer.rules.fafft` is fast."""

from explorer.rules.fafft import stored, tower
from explorer.rules.fafft.basis import Conversion
from explorer.rules.fafft.points import COLUMN_BITS, MAX_LAYERS, offset_twiddle
from explorer.xor.matrices import Matrix, apply, from_columns
from hqcpy import RequestError
from hqcpy.errors import require_int
from hqcpy.ring import carryless, low


def convert(f: int, *, inverse: bool = False) -> int:
    """From the basis of monomials to that of the X_j, or back."""
    log = f.bit_length().bit_length()
    for division in Conversion(log).divisions(inverse):
        chunks = ((1 << (1 << log)) - 1) // ((1 << 2 * division.half) - 1)  # the lowest bit of each
        for bits in division.moves(inverse):
            f ^= (f & chunks * ((1 << bits.stop) - (1 << bits.start))) >> division.half - division.shift
    return f


def encode(g: int, layers: int) -> list[int]:
    """Element i is the encoding of the bits i, i + 2^layers, i + 2 * 2^layers, ..."""
    return [apply(stored.points().encoding, column) for column in _columns(g, layers)]


def decode(elements: list[int]) -> int:
    return _from_columns(stored.points().decoding, elements)


def butterflies(elements: list[int], *, inverse: bool = False) -> list[int]:
    """Forward, element i becomes the value at the point whose coordinates in the Cantor basis are the bits of i."""
    values, depths = list(elements), range(len(elements).bit_length() - 1)
    for depth in reversed(depths) if inverse else depths:
        half, constant = len(values) >> depth + 1, stored.points().layer_constants[depth]
        lower = [i for i in range(len(values)) if not i & half]
        twiddles = [constant ^ offset_twiddle(i // (2 * half)) for i in lower]
        uppers = [values[i + half] ^ values[i] * inverse for i in lower]
        for i, upper, product in zip(lower, uppers, pointwise(twiddles, uppers)):
            values[i] ^= product
            values[i + half] = upper if inverse else upper ^ values[i]
    return values


def pointwise(xs: list[int], ys: list[int]) -> list[int]:
    return list(from_columns(tower.multiply(from_columns(xs, tower.DEGREE), from_columns(ys, tower.DEGREE)), len(xs)))


def multiply(a: int, b: int, layers: int) -> int:
    """a * b by a transform of N = 32 * 2^layers bits. The product may have up to 1.5 N bits.

    The transform gives the product modulo Q. In the basis X_j, the coefficients from N up are those of the top
    of the product, which a half product gives. They wrapped around through a fixed matrix, so that is undone.
    """
    size = 1 << require_int("layers", layers, 1, MAX_LAYERS) + COLUMN_BITS
    length = max(a, b).bit_length()
    if 2 * length - 1 > size + size // 2:
        raise RequestError(f"a transform of {size} bits cannot hold a product of {2 * length - 1}, even with its lift")
    spectra = [butterflies(encode(convert(f), layers)) for f in (a, b)]
    residue = decode(butterflies(pointwise(*spectra), inverse=True))
    dropped = size - length  # so many low bits of an operand cannot reach x^N
    top = convert(carryless(a >> dropped, b >> dropped) >> max(0, size - 2 * dropped))
    wrapped = _from_columns(stored.points().wrapping, _columns(top, layers))
    return convert(residue ^ wrapped | top << size, inverse=True)


def _columns(g: int, layers: int) -> list[int]:
    return list(from_columns([low(g >> (j << layers), 1 << layers) for j in range(tower.DEGREE)], 1 << layers))


def _from_columns(matrix: Matrix, columns: list[int]) -> int:
    rows = from_columns([apply(matrix, column) for column in columns], tower.DEGREE)
    return sum(row << j * len(columns) for j, row in enumerate(rows))
