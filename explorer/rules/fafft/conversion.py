"""The basis conversion of `basis`, recorded as a procedure that works in place.

Long divisions are shifted additions in memory. Once the recursion reaches a conversion that is short enough, all of its
divisions are done in registers, in one pass. Whatever lies above the polynomial's length is skipped.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from explorer.model.problem import WORD_BITS, WORD_MASK
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Pass, Recorder, Word, delay
from explorer.model.program.routines import Procedure, View
from explorer.rules.fafft.basis import Conversion, Division

GRAIN = 32  # The length of a converted polynomial is a multiple of this many words.

_LOG_WORD_BITS = WORD_BITS.bit_length() - 1
# A pass converts up to 16 words in registers, or up to 8 if it must also shift and mask their bits.
_MAX_LOG_WORDS_IN_A_PASS = 4
_MAX_LOG_BITS_IN_A_PASS = 3 + _LOG_WORD_BITS


@lru_cache(maxsize=1 << 10)
def convert(words: int, inverse: bool) -> Procedure:
    """Return the procedure that converts `words` words to the basis of the transform, or back."""
    r = Builder()
    f = r.argument("f", words)
    stages = list(_stages(Conversion(log=(WORD_BITS * words - 1).bit_length())))
    if inverse:
        stages.reverse()
    for stage in stages:
        if isinstance(stage, Division):
            for chunk in _chunks(r, f, 2 * stage.half // WORD_BITS):
                _divide(r, chunk, stage, inverse)
        elif stage.unit == 0:
            count = _words_of(stage)
            r.sweep(_in_registers(stage, inverse), **f.slices("old", count), **f.slices("new", count))
        else:
            for chunk in _chunks(r, f, _words_of(stage)):
                _convert_long_coefficients(r, chunk, stage, inverse)
    if inverse:
        name, direction = "unconvert", "from"
    else:
        name, direction = "convert", "to"
    description = f"Convert {words} words {direction} the basis of the transform."
    return r.procedure(f"{name}_{words}", description, "conversion")


def _words_of(conversion: Conversion) -> int:
    """Return the length in words of one polynomial that is converted."""
    return 1 << (conversion.log + conversion.unit - _LOG_WORD_BITS)


def _stages(conversion: Conversion) -> Iterator[Division | Conversion]:
    """Yield the divisions of a conversion, but keep together those that one pass can do in registers."""
    max_log = _MAX_LOG_BITS_IN_A_PASS if conversion.unit == 0 else _MAX_LOG_WORDS_IN_A_PASS
    if conversion.log > max_log:
        expansion, parts = conversion.split()
        yield from expansion
        for part in parts:
            yield from _stages(part)
    elif conversion.log > 1:
        yield conversion


def _chunks(r: Builder, f: View, size: int) -> Iterator[View]:
    """Yield two views: one that visits the whole chunks of f, inside a recorded loop, and then the rest of f."""
    whole_chunks = f.length // size
    with r.loop(whole_chunks) as i:
        yield f.part(0, size).moving(i, size)
    yield f.part(whole_chunks * size, size)


def _divide(r: Builder, chunk: View, division: Division, inverse: bool) -> None:
    """Record a division of one chunk. The top `shift` bits of its upper half are added first, and then the rest."""
    half = division.half // WORD_BITS
    lower, upper = chunk.part(0, half), chunk.part(half, half)
    # The shift is a power of two, so it is either whole words or less than one.
    words, bits = divmod(division.shift, WORD_BITS)

    def add_top() -> None:
        if bits:
            _add_shifted(r, upper, upper.part(half - 1, 1), left=bits - WORD_BITS)
        else:
            _add_shifted(r, upper, upper.part(half - words, words), left=0)

    def add_rest() -> None:
        _add_shifted(r, lower.part(words, half), upper.part(0, half - words), left=bits)

    if inverse:
        add_rest()
        add_top()
    else:
        add_top()
        add_rest()


def _add_shifted(r: Builder, target: View, source: View, left: int) -> None:
    """Record target += source << left. A negative `left` shifts to the right, and is only for a source of one word."""
    length = source.length
    if length > 0 and left > 0:
        length += 1  # The top bits of the source spill into one more word.
    target = target.part(0, length)
    r.sweep(_shifted_addition(left), total=target, old=target, x=source)


@cache
def _shifted_addition(left: int) -> Pass:
    p = Recorder()
    x = p.load("x")
    total = p.load("old") ^ _shifted(x, left)
    if left > 0:
        total ^= delay(x, 1) >> (WORD_BITS - left)
    p.store("total", total)
    return p.finish("divide by x^(2^i) + x^(2^j)")


def _shifted(word: Word, left: int) -> Word:
    return word << left if left > 0 else word >> -left


def _convert_long_coefficients(r: Builder, chunk: View, conversion: Conversion, inverse: bool) -> None:
    """Record the conversion of a chunk whose coefficients are whole words. A step takes one word of each."""
    count = 1 << conversion.log
    length = 1 << (conversion.unit - _LOG_WORD_BITS)
    pass_ = _in_registers(Conversion(conversion.log, _LOG_WORD_BITS), inverse)
    r.sweep(pass_, **chunk.parts("old", count, length), **chunk.parts("new", count, length))


@cache
def _in_registers(conversion: Conversion, inverse: bool) -> Pass:
    """Return the pass that does all divisions of a short conversion in one step."""
    p = Recorder()
    old = p.loads("old", _words_of(conversion))
    words = list(old)
    for division in conversion.divisions(inverse):
        for moved in division.moves(inverse):
            # Bits move down, so going up reads each word before anything is added to it.
            for i in range(len(words)):
                mask = sum(1 << bit for bit in range(WORD_BITS) if (WORD_BITS * i + bit) % (2 * division.half) in moved)
                _add_lower(words, i, mask, division.half - division.shift)
    for i, word in enumerate(words):
        if word != old[i]:
            p.store(f"new{i}", word)
    return p.finish(f"convert {1 << conversion.log} coefficients at once")


def _add_lower(words: list[Word], i: int, mask: int, distance: int) -> None:
    """Add the masked bits of word i to the bits that lie `distance` lower, which may be in two words."""
    source = words[i]
    words_down, bits_down = divmod(distance, WORD_BITS)

    def add(target: int, left: int, surviving: int) -> None:
        """Add the shifted source to one word. `surviving` has the bits that this shift does not drop."""
        if mask & surviving == surviving:
            words[target] ^= _shifted(source, left)  # The shift drops all bits that the mask would.
        else:
            words[target] ^= _shifted(source & mask, left)

    low_bits = (1 << bits_down) - 1
    high_bits = WORD_MASK ^ low_bits
    if mask & high_bits:
        add(i - words_down, -bits_down, high_bits)
    if mask & low_bits:
        add(i - words_down - 1, WORD_BITS - bits_down, low_bits)
