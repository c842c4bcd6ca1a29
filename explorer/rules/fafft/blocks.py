"""Arithmetic on blocks. A block is 32 elements of GF(2^32), bitsliced: word j has coordinate j of each."""

from collections.abc import Sequence
from functools import cache

from explorer.model.problem import WORD_BITS
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.fafft import stored, tower
from explorer.rules.fafft.tower import DEGREE
from explorer.xor.program import Walk

BLOCK = DEGREE
SMALL_PIECE = 4
"""Where code must be small, a factor is taken in pieces of so many coordinates, and a matrix in groups of columns."""

PIECE_SCRATCH = BLOCK * (DEGREE // SMALL_PIECE)


def lane_mask(bit: int) -> int:
    """The lanes whose number has this bit set."""
    return sum(1 << lane for lane in range(WORD_BITS) if lane >> bit & 1)


def swap(p0: Word, p1: Word, bit: int) -> tuple[Word, Word]:
    """SWAPMOVE: exchange a bit of the lane's number with the choice between two words. It is its own inverse."""
    t = (p1 ^ (p0 >> (1 << bit))) & (lane_mask(bit) >> (1 << bit))
    return p0 ^ (t << (1 << bit)), p1 ^ t


@cache
def matrix_passes(name: str, piece: int) -> list[Pass]:
    """new = old + matrix * x, in one pass, or in several that each take the last one's `new` as their `old`."""
    program = stored.program(name)

    def record(walks: Sequence[Walk]) -> Pass:
        p = Recorder()
        p.stores("new", program(p.loads("x", program.width), p.loads("old", BLOCK), walks))
        return p.finish(f"the XOR program '{name}'")

    return [record([walk]) for walk in program.walks] if piece == SMALL_PIECE else [record(program.walks)]


def _apply_matrix(r: Builder, name: str, piece: int, x: Sequence[View], y: Sequence[View], *, add: bool) -> None:
    """y = matrix * x, or y += matrix * x, with a stream for each column and each row."""
    for number, pass_ in enumerate(matrix_passes(name, piece)):
        sides = {"x": x, "old": y if add or number else [NOTHING] * BLOCK, "new": y}
        r.sweep(pass_, **{f"{stem}{i}": view for stem, views in sides.items() for i, view in enumerate(views)})


def _slices(blocks: View) -> list[View]:
    return list(blocks.slices("", BLOCK).values())


@cache
def _multiply_add_piece() -> Procedure:
    p, r = Recorder(), Builder()
    product = tower.multiply(p.loads("x", SMALL_PIECE), p.loads("u", SMALL_PIECE))
    p.stores("new", tower.add(p.loads("old", SMALL_PIECE), product))
    total, x = r.argument("total", BLOCK), r.argument("x", BLOCK, read_only=True)
    u = r.argument("u", SMALL_PIECE, read_only=True)
    streams = x.slices("x", SMALL_PIECE) | total.slices("old", SMALL_PIECE) | total.slices("new", SMALL_PIECE)
    r.sweep(p.finish("multiply in GF(16)"), **streams, **{f"u{i}": u.part(i, 1).every(0) for i in range(SMALL_PIECE)})
    return r.procedure("multiply_add", "total += u * x, for a block x and a u in GF(16).", "piece")


@cache
def _times_generator(degree: int) -> Procedure:
    p, r = Recorder(), Builder()
    p.stores("new", tower.times_generator(p.loads("x", degree)))
    product, x = r.argument("product", BLOCK), r.argument("x", BLOCK, read_only=True)
    r.sweep(p.finish("multiply by a generator"), **product.slices("new", degree), **x.slices("x", degree))
    return r.procedure(f"generator_{degree}", f"product = x times the generator of GF(2^{degree}).", "generator")


def multiply_add_in_pieces(r: Builder, total: View, x: View, u: View, scratch: View) -> None:
    """total += u * x, as a sum over the pieces of u. Piece j belongs to the product of the generators that j names."""
    multiples = [x]
    for j in range(-(-u.length // SMALL_PIECE)):
        if j:
            multiples.append(scratch.part(BLOCK * (j - 1), BLOCK))
            r.run(_times_generator(SMALL_PIECE << j.bit_length()), multiples[j], multiples[j ^ 1 << j.bit_length() - 1])
        r.run(_multiply_add_piece(), total, multiples[j], u.part(SMALL_PIECE * j, SMALL_PIECE))


@cache
def _product() -> Pass:
    p = Recorder()
    p.stores("new", tower.multiply(p.loads("x", BLOCK), p.loads("y", BLOCK)))
    return p.finish("multiply in GF(2^32)")


@cache
def pointwise(words: int, piece: int) -> Procedure:
    r = Builder()
    x, scratch = r.argument("x", words), r.argument("scratch", PIECE_SCRATCH)
    y = r.argument("y", words, read_only=True)
    if piece == SMALL_PIECE:
        with r.loop(words // BLOCK) as i:
            total, block = scratch.part(PIECE_SCRATCH - BLOCK, BLOCK), x.part(0, BLOCK).moving(i, BLOCK)
            r.copy(total, NOTHING)
            multiply_add_in_pieces(r, total, block, y.part(0, BLOCK).moving(i, BLOCK), scratch)
            r.copy(block, total)
    else:
        r.sweep(_product(), **x.slices("x", BLOCK), **y.slices("y", BLOCK), **x.slices("new", BLOCK))
    return r.procedure(f"pointwise_{words}", f"x *= y, for {words} elements of GF(2^32).", f"pointwise {piece}")


def _columns(coefficients: View, words: int) -> list[View]:
    """Words that lie a 32nd of the transform apart already are a block, so nothing is transposed."""
    return list(coefficients.parts("", DEGREE, words // BLOCK).values())


@cache
def encode(words: int, length: int, piece: int) -> Procedure:
    r = Builder()
    blocks, g = r.argument("blocks", words), r.argument("g", length, read_only=True)
    _apply_matrix(r, "encode", piece, _columns(g, words), _slices(blocks), add=False)
    return r.procedure(f"encode_{length}", f"Encode {length} converted words as {words} elements.", "encode")


@cache
def decode(words: int, length: int, piece: int) -> Procedure:
    r = Builder()
    g, blocks = r.argument("g", length), r.argument("blocks", words, read_only=True)
    _apply_matrix(r, "decode", piece, _slices(blocks), _columns(g.part(0, words), words), add=False)
    if length > words:
        _apply_matrix(r, "wrap", piece, _columns(g.part(words, words), words), _columns(g, words), add=True)
    lift = ", and take out what wrapped around from the words that follow them in g" * (length > words)
    return r.procedure(f"decode_{length}", f"Decode {words} elements{lift}.", "decode")
