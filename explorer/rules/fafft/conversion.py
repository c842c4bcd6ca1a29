"""Basis conversion as a procedure, in place. It skips what lies above the polynomial's length."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from explorer.model.problem import WORD_BITS, WORD_MASK
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word, delay
from explorer.model.program.routines import Procedure, View
from explorer.rules.fafft.basis import Conversion, Division

GRAIN = 32  # lengths are multiples of so many words

_WORD_UNIT = WORD_BITS.bit_length() - 1
_LOG_IN_REGISTERS = 4  # a conversion of so many words runs as one pass; of half as many, if it has to shift bits


@lru_cache(maxsize=1 << 10)
def convert(words: int, inverse: bool) -> Procedure:
    r = Builder()
    f, stages = r.argument("f", words), list(_stages(Conversion((WORD_BITS * words - 1).bit_length())))
    for stage in reversed(stages) if inverse else stages:
        if isinstance(stage, Division):
            _each_chunk(r, f, 2 * stage.half // WORD_BITS, _divide(r, stage, inverse))
        elif stage.unit == 0:
            count = 1 << stage.log - _WORD_UNIT
            r.sweep(_whole(stage, inverse), **f.slices("old", count), **f.slices("new", count))
        else:
            _each_chunk(r, f, 1 << stage.log + stage.unit - _WORD_UNIT, _on_elements(r, stage, inverse))
    name, way = ("unconvert", "from") if inverse else ("convert", "to")
    return r.procedure(f"{name}_{words}", f"Convert {words} words {way} the basis of the transform.", "conversion")


def _stages(conversion: Conversion) -> Iterator[Division | Conversion]:
    if conversion.log > (_LOG_IN_REGISTERS if conversion.unit else _LOG_IN_REGISTERS + _WORD_UNIT - 1):
        expansion, parts = conversion.split()
        yield from expansion
        yield from (stage for part in parts for stage in _stages(part))
    elif conversion.log > 1:
        yield conversion


def _each_chunk(r: Builder, f: View, size: int, record: Callable[[View], None]) -> None:
    whole = f.length // size
    with r.loop(whole) as i:
        record(f.part(0, size).moving(i, size))
    record(f.part(whole * size, size))


def _divide(r: Builder, division: Division, inverse: bool) -> Callable[[View], None]:
    half, (words, bits) = division.half // WORD_BITS, divmod(division.shift, WORD_BITS)

    def add(target: View, source: View, left: int) -> None:
        target = target.part(0, source.length and source.length + (left > 0))
        r.sweep(_add_shifted(left), total=target, old=target, x=source)

    def record(chunk: View) -> None:
        lower, upper = chunk.part(0, half), chunk.part(half, half)
        top = (
            (upper, upper.part(half - 1, 1), bits - WORD_BITS) if bits else (upper, upper.part(half - words, words), 0)
        )
        moves = [top, (lower.part(words, half), upper.part(0, half - words), bits)]
        for move in reversed(moves) if inverse else moves:
            add(*move)

    return record


def _on_elements(r: Builder, conversion: Conversion, inverse: bool) -> Callable[[View], None]:
    count, length = 1 << conversion.log, 1 << conversion.unit - _WORD_UNIT
    pass_ = _whole(Conversion(conversion.log, _WORD_UNIT), inverse)
    return lambda chunk: r.sweep(pass_, **chunk.parts("old", count, length), **chunk.parts("new", count, length))


@cache
def _add_shifted(left: int) -> Pass:
    """A shift to the left carries into the next word. One to the right is of a single word."""
    p = Recorder()
    x, total = p.load("x"), p.load("old")
    p.store("total", total ^ _shifted(x, left) ^ (delay(x, 1) >> WORD_BITS - left if left > 0 else p.zero))
    return p.finish("divide by x^(2^i) + x^(2^j)")


def _shifted(word: Word, left: int) -> Word:
    return word << left if left > 0 else word >> -left


@cache
def _whole(conversion: Conversion, inverse: bool) -> Pass:
    """All divisions of a short conversion, on words in registers."""
    p = Recorder()
    old = p.loads("old", 1 << conversion.log + conversion.unit - _WORD_UNIT)
    words = list(old)
    for division in conversion.divisions(inverse):
        for bits in division.moves(inverse):
            for i in range(len(words)):  # upwards, so each is read before anything is added to it
                moved = [(WORD_BITS * i + bit) % (2 * division.half) in bits for bit in range(WORD_BITS)]
                _move(words, i, sum(flag << bit for bit, flag in enumerate(moved)), division.half - division.shift)
    for i, word in enumerate(words):
        if word != old[i]:
            p.store(f"new{i}", word)
    return p.finish(f"convert {1 << conversion.log} coefficients at once")


def _move(words: list[Word], i: int, mask: int, distance: int) -> None:
    """Add the masked bits of word i so many places lower. No mask is needed where the shift drops all other bits."""
    source, (down, bits) = words[i], divmod(distance, WORD_BITS)
    for target, left, surviving in (
        (i - down, -bits, WORD_MASK >> bits << bits),
        (i - down - 1, WORD_BITS - bits, (1 << bits) - 1),
    ):
        if mask & surviving:
            words[target] ^= _shifted(source if mask & surviving == surviving else source & mask, left)
