"""The butterflies as procedures: p0 += w * p1, then p1 += p0; or the inverse, p1 += p0, then p0 += w * p1.

The twiddle w is the layer's constant, applied by an XOR program, plus an element u of a small subfield. The first
layers pair whole blocks. The last five would pair lanes of one word, so a SWAPMOVE first exchanges that bit of the
lane's number with the choice between two neighbouring blocks; there u differs from lane to lane.

A fused layer does all this to two blocks in one pass through memory. An unfused one takes a pass for each part, and
so shares its code: the constant and the swap between the two directions, and the product by u between layers.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from operator import xor

from explorer.model.problem import WORD_BITS
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word
from explorer.model.program.routines import NOTHING, Procedure, View
from explorer.rules.fafft import stored, tower
from explorer.rules.fafft.blocks import (
    BLOCK,
    PIECE_SCRATCH,
    SMALL_PIECE,
    lane_mask,
    matrix_passes,
    multiply_add_in_pieces,
    swap,
)
from explorer.rules.fafft.points import MAX_LAYERS

LANE_BITS = WORD_BITS.bit_length() - 1
_COUNTER = MAX_LAYERS + 1  # the scratch holds the words of u, the number of the group, and room for pieces


def scratch_words(piece: int) -> int:
    return PIECE_SCRATCH + (_COUNTER + 1) if piece == SMALL_PIECE else _COUNTER + 1


@dataclass(frozen=True)
class Layer:
    layers: int
    depth: int  # 0 for the first of the forward transform

    @property
    def words(self) -> int:
        return 1 << self.layers

    @property
    def lane_bit(self) -> int | None:
        """For the last five layers, the bit of the lane's number in which partners differ."""
        bit = self.layers - 1 - self.depth
        return bit if bit < LANE_BITS else None

    @property
    def distance(self) -> int:
        """Words between the two blocks of a butterfly."""
        return max(BLOCK, self.words >> self.depth + 1)

    @property
    def groups(self) -> int:
        return self.words // (2 * self.distance)

    @property
    def coordinates(self) -> int:
        """Of u. It has depth + 1; rounding that up lets layers share code."""
        shared = next(size for size in (0, 2, 4, 8, 12, 16) if size >= self.depth + bool(self.depth))
        return shared if shared <= 8 else min(shared, self.layers + self.layers % 2)


@cache
def butterflies(layers: int, fuse: int, piece: int, inverse: bool) -> Procedure:
    """All layers, of which the last `fuse` are fused."""
    r = Builder()
    x, scratch = r.argument("x", 1 << layers), r.argument("scratch", scratch_words(piece))
    for depth in reversed(range(layers)) if inverse else range(layers):
        layer = Layer(layers, depth)
        if depth >= layers - fuse:
            r.run(_fused(layer, inverse), x, scratch)
            continue
        parts = [] if layer.lane_bit is None else [(_swaps(layer), [x])]
        parts += [(_constants(layer, piece), [x]), (_twiddles(layer, piece, inverse), [x, scratch])]
        for procedure, views in reversed(parts) if inverse else parts:
            r.run(procedure, *views)
    name = _name("butterflies", inverse)
    return r.procedure(name, f"The {name.replace('_', ' ')} of {1 << layers} elements, in place.", "driver")


def _name(stem: str, inverse: bool) -> str:
    return "inverse_" * inverse + stem


def _sweep_pairs(r: Builder, pass_: Pass, p0: View, p1: View, u: View) -> None:
    old, new = p0.slices("p0_", BLOCK) | p1.slices("p1_", BLOCK), p0.slices("q0_", BLOCK) | p1.slices("q1_", BLOCK)
    r.sweep(pass_, **old, **new, **{f"u{i}": u.part(i, 1).every(0) for i in range(u.length)})


@cache
def _butterfly(coordinates: int, inverse: bool, depth: int | None = None, bit: int | None = None) -> Pass:
    """The product by u and the additions; fused with the constant of a `depth`, and the swap of a lane `bit`."""
    p, fused = Recorder(), depth is not None
    p0, p1 = p.loads("p0_", BLOCK), p.loads("p1_", BLOCK)
    size = 1 << max(1, coordinates - 1).bit_length()
    u = p.loads("u", coordinates) + [p.zero] * (size - coordinates)

    def swapped(x: list[Word], y: list[Word]) -> tuple[list[Word], list[Word]]:
        pairs = [(a, b) if bit is None else swap(a, b, bit) for a, b in zip(x, y)]
        return [a for a, _ in pairs], [b for _, b in pairs]

    if fused:
        p0, p1 = (p0, tower.add(p1, p0)) if inverse else swapped(p0, p1)
        p0 = stored.program(f"layer {depth}")(p1, p0)
    for at in range(0, BLOCK, size):  # u acts on each part of its own size alone
        x0, x1 = p0[at : at + size], p1[at : at + size]
        x1 = tower.add(x1, x0) if inverse and not fused else x1
        x0 = tower.add(x0, tower.multiply(x1, u))
        x0, x1 = swapped(x0, x1) if inverse else (x0, tower.add(x1, x0))
        p.stores("q0_", x0, first=at)
        p.stores("q1_", x1, first=at)
    return p.finish("a butterfly on two blocks")


@cache
def _next_twiddle(layer: Layer) -> Procedure:
    """Bit t of a group's number adds beta(t + 1) to u. In the last layers, the low bits are those of the lane."""
    p, r = Recorder(), Builder()
    lanes = [] if layer.lane_bit is None else [lane_mask(bit) for bit in range(layer.lane_bit, LANE_BITS)]
    number = p.load("number")
    count = layer.coordinates + -layer.coordinates % SMALL_PIECE
    for i in range(count):
        bits = [t for t in range(layer.depth) if tower.beta(t + 1) >> i & 1]
        fixed = p.constant(reduce(xor, (lanes[t] for t in bits if t < len(lanes)), 0))
        p.store(f"u{i}", reduce(xor, (number.spread(t - len(lanes)) for t in bits if t >= len(lanes)), fixed))
    p.store("next", number.incremented())
    u = r.argument("u", _COUNTER + 1)
    counter = u.part(_COUNTER, 1)
    r.sweep(p.finish("the twiddle of a group"), number=counter, next=counter, **u.parts("u", count, 1))
    description = f"Layer {layer.depth}: the slices of u for the group whose number is in u[{_COUNTER}]; then count on."
    return r.procedure(f"twiddle_{layer.depth}", description, "twiddle")


class _Groups:
    """Records a procedure of (x, scratch) that visits the groups of a layer, with u in the scratch."""

    def __init__(self, layer: Layer, piece: int) -> None:
        self.r, self._layer = Builder(), layer
        self._x, self._scratch = self.r.argument("x", layer.words), self.r.argument("scratch", scratch_words(piece))
        self.u, self.room = self._scratch.part(0, layer.coordinates), self._scratch.part(_COUNTER + 1, PIECE_SCRATCH)

    @contextmanager
    def halves(self) -> Iterator[tuple[View, View]]:
        layer = self._layer
        self.r.copy(self._scratch.part(_COUNTER, 1), NOTHING)
        with self.r.loop(layer.groups) as i:
            if layer.depth:
                self.r.run(_next_twiddle(layer), self._scratch)
            group = self._x.moving(i, 2 * layer.distance)
            yield group.part(0, layer.distance), group.part(layer.distance, layer.distance)


@cache
def _fused(layer: Layer, inverse: bool) -> Procedure:
    groups = _Groups(layer, BLOCK)
    with groups.halves() as (p0, p1):
        _sweep_pairs(groups.r, _butterfly(layer.coordinates, inverse, layer.depth, layer.lane_bit), p0, p1, groups.u)
    name, description = _name(f"layer_{layer.depth}", inverse), f"Layer {layer.depth}, fused."
    return groups.r.procedure(name, description, f"fused {layer.coordinates}")


@cache
def _twiddles(layer: Layer, piece: int, inverse: bool) -> Procedure:
    groups = _Groups(layer, piece)
    with groups.halves() as halves, groups.r.loop(layer.distance // BLOCK) as j:
        p0, p1 = (half.part(0, BLOCK).moving(j, BLOCK) for half in halves)
        if piece == SMALL_PIECE or not layer.depth:
            groups.r.add(p1, p0 if inverse else NOTHING)
            multiply_add_in_pieces(groups.r, p0, p1, groups.u, groups.room)
            groups.r.add(p1, NOTHING if inverse else p0)
        else:
            groups.r.run(_on_two_blocks(layer.coordinates, inverse), p0, p1, groups.u)
    description = f"Layer {layer.depth}: the butterflies with u alone as their twiddle."
    return groups.r.procedure(_name(f"layer_{layer.depth}", inverse), description, "driver")


@cache
def _on_two_blocks(coordinates: int, inverse: bool) -> Procedure:
    r = Builder()
    p0, p1, u = r.argument("p0", BLOCK), r.argument("p1", BLOCK), r.argument("u", coordinates, read_only=True)
    _sweep_pairs(r, _butterfly(coordinates, inverse), p0, p1, u)
    description = "p1 += p0; p0 += u * p1" if inverse else "p0 += u * p1; p1 += p0"
    name = _name(f"butterfly_{coordinates}", inverse)
    return r.procedure(name, f"{description}, for a u of {coordinates} slices.", f"butterfly {coordinates}")


@cache
def _constants(layer: Layer, piece: int) -> Procedure:
    r = Builder()
    x, pairs = r.argument("x", layer.words), layer.distance // BLOCK
    # The sweep runs along whichever is longer: the pairs of a group, or the groups.
    if pairs > layer.groups:
        iterations, move, every, length = layer.groups, 2 * layer.distance, BLOCK, layer.distance
    else:
        iterations, move, every, length = pairs, BLOCK, 2 * layer.distance, layer.words - layer.distance
    for pass_ in matrix_passes(f"layer {layer.depth}", piece):
        with r.loop(iterations) as i:
            p0, p1 = (x.moving(i, move).part(offset, length) for offset in (0, layer.distance))
            sums = p0.slices("old", BLOCK, every) | p0.slices("new", BLOCK, every)
            r.sweep(pass_, **p1.slices("x", BLOCK, every), **sums)
    return r.procedure(f"constant_{layer.depth}", f"Layer {layer.depth}: p0 += its constant * p1.", f"constant {piece}")


@cache
def _swaps(layer: Layer) -> Procedure:
    assert layer.lane_bit is not None
    p, r = Recorder(), Builder()
    p.stores("new", swap(p.load("old0"), p.load("old1"), layer.lane_bit))
    x = r.argument("x", layer.words)
    with r.loop(layer.groups) as i:
        pair = x.moving(i, 2 * BLOCK)
        r.sweep(p.finish("SWAPMOVE"), **pair.parts("old", 2, BLOCK), **pair.parts("new", 2, BLOCK))
    description = f"Layer {layer.depth}: exchange bit {layer.lane_bit} of the lane with the choice of two blocks."
    return r.procedure(f"swap_{layer.lane_bit}", description, "swap")
