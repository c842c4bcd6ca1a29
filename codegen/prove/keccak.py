"""The claim `keccak`: a KEM's permutation is Keccak-f[1600] for all states.

The code may keep its state in any layout: interleaved, rotated or complemented. Some runs on known states suggest where
each bit lies. The proof then runs the sponge on a state of 1,600 symbols in that layout, through all rounds, and
compares each bit with the definition's. It is exact, and a wrong guess of the layout could only make it fail.
"""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from codegen.prove.domains.chi import ONE, ZERO, ChiDomain, SymbolSum, sums_in, word_of
from codegen.prove.fips202 import ROUNDS, STATE_BITS, permute
from codegen.prove.interpreter import Interpreter
from codegen.prove.memory import Pointer, Region
from codegen.prove.verdict import Binary, NotProved, Status, Verdict
from explorer.model.problem import WORD_BITS, WORD_BYTES

_RATES = (136, 72)  # A block of SHAKE256 or SHA3-256 has this many bytes, and then one of SHA3-512.
_SPONGE_WORDS = 52  # The state comes first, and then the rate and the position.
_STATE_WORDS = STATE_BITS // WORD_BITS
_SPONGE_ALIGNMENT = 8
_SHAKE_PADDING = 0x1F
_SAMPLES = 32  # So many known states tell the 1,600 bits and their complements apart.


class _StoredBit(NamedTuple):
    """What one bit of the sponge's memory holds."""

    of_state: int  # This is an index into the state of FIPS 202.
    is_complemented: bool


class _Sponge:
    """A sponge in the memory of abstract runs."""

    def __init__(self, binary: Binary, domain: ChiDomain) -> None:
        self._binary = binary
        self._domain = domain
        self._memory = Interpreter.unknown_region("the sponge", _SPONGE_WORDS, domain, _SPONGE_ALIGNMENT)
        self._interpreter = Interpreter(binary, domain, 0, [self._memory.start])
        self._on_entry = self._interpreter.snapshot()

    def call(self, action: str, *arguments: Pointer | int) -> None:
        run = self._interpreter  # One serves all calls, since it keeps the code that it has lifted.
        run.restore(self._on_entry._replace(words={run.stack: self._on_entry.words[run.stack]}))
        run.registers.update(zip(self._binary.core.arguments[1:], arguments))
        run.pc = self._binary.address_of(f"{self._binary.manifest.prefix}_sponge_{action}")
        run.run()
        run.require_preserved()

    def read_state(self) -> list[SymbolSum | None]:
        return _bits(self._memory.words[:_STATE_WORDS])

    def write_state(self, bits: Sequence[SymbolSum]) -> None:
        self._memory.words[:_STATE_WORDS] = _words(bits)


def prove_keccak(binary: Binary) -> Verdict:
    domain = ChiDomain()
    sponge = _Sponge(binary, domain)
    layout = _find_layout(sponge)
    before = [domain.symbol() for _ in range(STATE_BITS)]
    after = permute(before, ONE, domain.chi)

    def require_state(state: Sequence[SymbolSum], action: str) -> None:
        for position, (bit, expected) in enumerate(zip(sponge.read_state(), _stored(state, layout))):
            if bit != expected:
                raise NotProved(
                    f"after {binary.manifest.prefix}_sponge_{action}, word {position // WORD_BITS} of the state is not "
                    "shown to be that of FIPS 202"
                )

    # A compiler may give absorbing and squeezing a copy of the permutation each, so both are run.
    for rate in _RATES:
        sponge.call("init", rate)
        require_state([ZERO] * STATE_BITS, "init")

        message = [domain.symbol() for _ in range(8 * rate)]
        without_message = [bit ^ added for bit, added in zip(before, message)] + before[len(message) :]
        sponge.write_state(_stored(without_message, layout))
        sponge.call("absorb", Region("the block", _words(message), writable=False).start, rate)
        require_state(after, "absorb")

        sponge.call("finish", _SHAKE_PADDING)
        sponge.write_state(_stored(before, layout))
        block = Interpreter.unknown_region("the block", rate // WORD_BYTES, domain)
        sponge.call("squeeze", block.start, rate)
        require_state(after, "squeeze")
        if _bits(block.words) != after[: 8 * rate]:
            raise NotProved("a squeezed block is not shown to be the start of the state")

    return Verdict(
        "keccak",
        Status.PROVED,
        f"For all states, the {ROUNDS} rounds with their constants are exactly Keccak-f[1600] of FIPS 202. A whole, "
        f"aligned block of {' or '.join(map(str, _RATES))} bytes is absorbed and squeezed rightly. Padding and parts "
        "of blocks are only tested.",
    )


def _find_layout(sponge: _Sponge) -> list[_StoredBit]:
    """Absorb some random blocks, and find for each stored bit the bit of the true state that always agrees with it.

    The values that one bit has in all the samples are the bits of one integer, so the definition runs only once.
    """
    rate = _RATES[0]
    rng = random.Random(rate)
    ones = (1 << _SAMPLES) - 1
    messages = [rng.getrandbits(_SAMPLES) for _ in range(8 * rate)]
    true_state = permute(messages + [0] * (STATE_BITS - len(messages)), ones, lambda a, b, c: a ^ ~b & c)
    candidates = {samples: _StoredBit(index, False) for index, samples in enumerate(true_state)}
    candidates |= {samples ^ ones: _StoredBit(index, True) for index, samples in enumerate(true_state)}

    stored = [0] * STATE_BITS
    for sample in range(_SAMPLES):
        block = sum((samples >> sample & 1) << position for position, samples in enumerate(messages))
        words = [block >> position & (1 << WORD_BITS) - 1 for position in range(0, len(messages), WORD_BITS)]
        sponge.call("init", rate)
        sponge.call("absorb", Region("the block", words, writable=False).start, rate)
        for position, bit in enumerate(sponge.read_state()):
            if bit == ONE:
                stored[position] |= 1 << sample

    if len(candidates.keys() & stored) < STATE_BITS:
        raise NotProved("the sponge's first words hold the bits of Keccak's state in no order that the proof can find")
    return [candidates[samples] for samples in stored]


def _stored(state: Sequence[SymbolSum], layout: Sequence[_StoredBit]) -> list[SymbolSum]:
    return [state[index] ^ ONE if is_complemented else state[index] for index, is_complemented in layout]


def _words(bits: Sequence[SymbolSum]) -> list[Any]:
    return [word_of(bits[start : start + WORD_BITS]) for start in range(0, len(bits), WORD_BITS)]


def _bits(words: Sequence[Any]) -> list[SymbolSum | None]:
    if any(isinstance(word, Pointer) for word in words):
        raise NotProved("the sponge keeps an address in the place of data")
    return [bit for word in words for bit in sums_in(word)]
