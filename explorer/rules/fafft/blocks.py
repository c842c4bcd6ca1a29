"""The steps of the transform that work on one block at a time: encoding, decoding and multiplication.

A block is 32 elements of GF(2^32) in 32 words, bitsliced: bit i of word j is coordinate j of element i. The bit
position i is called a lane. One XOR or AND of two words thus works on 32 elements at once.

The setting `piece` trades speed for code size. With 32, a product or a matrix is one long pass. With `SMALL_PIECE`, a
factor is taken four coordinates at a time, and a matrix a few columns at a time, so that every loop is short.
"""

from collections.abc import Sequence
from functools import cache
from math import ceil

from explorer.model.problem import WORD_BITS
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.fafft import stored, tower
from explorer.rules.fafft.tower import DEGREE
from explorer.xor.program import Walk

BLOCK = DEGREE
SMALL_PIECE = 4
PIECE_SCRATCH = BLOCK * (DEGREE // SMALL_PIECE)  # A product in pieces needs a block of scratch for each piece.


def lane_mask(bit: int) -> int:
    """Return the mask of the lanes whose number has this bit set.

    >>> hex(lane_mask(0)), hex(lane_mask(3))
    ('0xaaaaaaaa', '0xff00ff00')
    """
    return sum(1 << lane for lane in range(WORD_BITS) if (lane >> bit) & 1)


def swap(p0: Word, p1: Word, bit: int) -> tuple[Word, Word]:
    """Exchange the lanes of p0 whose number has this bit set with the lanes of p1 whose number has it clear.

    This is known as SWAPMOVE, and is its own inverse. For bit 0, the lanes abcd and ABCD become aAcC and bBdD. So lanes
    that were neighbours in one word end up in the same lane of two words.
    """
    distance = 1 << bit
    change = (p1 ^ (p0 >> distance)) & (lane_mask(bit) >> distance)
    return p0 ^ (change << distance), p1 ^ change


@cache
def matrix_passes(name: str, piece: int) -> list[Pass]:
    """Return the passes for new = old + matrix * x. Each takes the `new` of the pass before it as its `old`."""
    program = stored.program(name)

    def record(walks: Sequence[Walk]) -> Pass:
        p = Recorder()
        p.stores("new", program(p.loads("x", program.width), p.loads("old", BLOCK), walks))
        return p.finish(f"the XOR program '{name}'")

    if piece == SMALL_PIECE:
        return [record([walk]) for walk in program.walks]
    return [record(program.walks)]


def _apply_matrix(r: Builder, name: str, piece: int, x: Sequence[View], y: Sequence[View], *, add: bool) -> None:
    """Record y = matrix * x, or y += matrix * x. x has a stream for each column, and y one for each row."""
    old = y if add else [NOTHING] * BLOCK
    for pass_ in matrix_passes(name, piece):
        r.sweep(pass_, **_numbered("x", x), **_numbered("old", old), **_numbered("new", y))
        old = y


def _numbered(stem: str, views: Sequence[View]) -> dict[str, View]:
    return {f"{stem}{i}": view for i, view in enumerate(views)}


def _slices(blocks: View) -> list[View]:
    """Return a stream for each coordinate, which visits that word of every block."""
    return list(blocks.slices("", BLOCK).values())


@cache
def _multiply_add_piece() -> Procedure:
    p = Recorder()
    product = tower.multiply(p.loads("x", SMALL_PIECE), p.loads("u", SMALL_PIECE))
    p.stores("new", tower.add(p.loads("old", SMALL_PIECE), product))

    r = Builder()
    total = r.argument("total", BLOCK)
    x = r.argument("x", BLOCK, read_only=True)
    u = r.argument("u", SMALL_PIECE, read_only=True)
    streams = x.slices("x", SMALL_PIECE) | total.slices("old", SMALL_PIECE) | total.slices("new", SMALL_PIECE)
    r.sweep(p.finish("multiply in GF(16)"), **streams, **fixed_factor(u))
    return r.procedure("multiply_add", "total += u * x, for a block x and a u in GF(16).", "piece")


def fixed_factor(u: View) -> dict[str, View]:
    """Return the streams u0, u1, ... for the words of a factor that is the same in every step."""
    return {f"u{i}": u.part(i, 1).every(0) for i in range(u.length)}


@cache
def _times_generator(degree: int) -> Procedure:
    p = Recorder()
    p.stores("new", tower.times_generator(p.loads("x", degree)))

    r = Builder()
    product = r.argument("product", BLOCK)
    x = r.argument("x", BLOCK, read_only=True)
    r.sweep(p.finish("multiply by a generator"), **product.slices("new", degree), **x.slices("x", degree))
    return r.procedure(f"generator_{degree}", f"product = x times the generator of GF(2^{degree}).", "generator")


def multiply_add_in_pieces(r: Builder, total: View, x: View, u: View, scratch: View) -> None:
    """Record total += u * x for one block, with a product in GF(16) for each piece of u.

    If y and z are the generators of GF(2^8) and GF(2^16), the pieces give u = u0 + u1 y + u2 z + u3 y z + ... So piece
    j is multiplied by x times the generators that the bits of j select. Each such multiple comes from an earlier one.
    """
    multiples = [x]
    for j in range(ceil(u.length / SMALL_PIECE)):
        if j > 0:
            top_bit = 1 << (j.bit_length() - 1)
            degree = 2 * SMALL_PIECE * top_bit
            multiples.append(scratch.part(BLOCK * (j - 1), BLOCK))
            r.run(_times_generator(degree), multiples[j], multiples[j - top_bit])
        r.run(_multiply_add_piece(), total, multiples[j], u.part(SMALL_PIECE * j, SMALL_PIECE))


@cache
def _product() -> Pass:
    p = Recorder()
    p.stores("new", tower.multiply(p.loads("x", BLOCK), p.loads("y", BLOCK)))
    return p.finish("multiply in GF(2^32)")


@cache
def pointwise(words: int, piece: int) -> Procedure:
    """Return the procedure of (x, scratch, y) that multiplies x by y, element by element."""
    r = Builder()
    x = r.argument("x", words)
    scratch = r.argument("scratch", PIECE_SCRATCH)
    y = r.argument("y", words, read_only=True)
    if piece == SMALL_PIECE:
        with r.loop(words // BLOCK) as i:
            total = scratch.part(PIECE_SCRATCH - BLOCK, BLOCK)
            block = x.part(0, BLOCK).moving(i, BLOCK)
            r.copy(total, NOTHING)
            multiply_add_in_pieces(r, total, block, y.part(0, BLOCK).moving(i, BLOCK), scratch)
            r.copy(block, total)
    else:
        r.sweep(_product(), **x.slices("x", BLOCK), **y.slices("y", BLOCK), **x.slices("new", BLOCK))
    return r.procedure(f"pointwise_{words}", f"x *= y, for {words} elements of GF(2^32).", f"pointwise {piece}")


def _columns(coefficients: View, words: int) -> list[View]:
    """Return the 32 equal parts of a transform's coefficients, which are the inputs of the encoding matrix.

    An element is encoded from one bit of each part. So one word of each part is already bitsliced like a block, and
    nothing has to be transposed.
    """
    return list(coefficients.parts("", DEGREE, words // BLOCK).values())


@cache
def encode(words: int, length: int, piece: int) -> Procedure:
    """Return the procedure of (blocks, g) that encodes the `length` converted words of g as `words` elements."""
    r = Builder()
    blocks = r.argument("blocks", words)
    g = r.argument("g", length, read_only=True)
    _apply_matrix(r, "encode", piece, _columns(g, words), _slices(blocks), add=False)
    return r.procedure(f"encode_{length}", f"Encode {length} converted words as {words} elements.", "encode")


@cache
def decode(words: int, length: int, piece: int) -> Procedure:
    """Return the procedure of (g, blocks) that decodes `words` elements into g.

    If g is longer than the transform, its further words hold the converted top of the product. What those wrapped
    around to is then taken out of the result.
    """
    r = Builder()
    g = r.argument("g", length)
    blocks = r.argument("blocks", words, read_only=True)
    _apply_matrix(r, "decode", piece, _slices(blocks), _columns(g.part(0, words), words), add=False)
    description = f"Decode {words} elements"
    if length > words:
        _apply_matrix(r, "wrap", piece, _columns(g.part(words, words), words), _columns(g, words), add=True)
        description += ", and take out what wrapped around from the words that follow them in g"
    return r.procedure(f"decode_{length}", f"{description}.", "decode")
