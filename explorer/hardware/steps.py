"""The steps that the core's two sequencers run.

The *mover* carries one word a cycle from a source to some sinks. The *multiplier* loads a dense vector into the
product, or multiplies and then stores, compares or decodes the result. Both count their steps from 1.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

LISTS = {"y": 0, "r2": 0, "x": 1, "e": 1, "r1": 2}
"""The product keeps three lists of positions. List 0 is the sparse factor, and the others are added to the result."""


class Port(StrEnum):
    """A place from which the mover takes words, or to which it gives them."""

    REQUEST = auto()
    ANSWER = auto()
    VECTORS = auto()  # This block RAM holds the public vectors h, s, u and v.
    SEEDS = auto()  # This small RAM holds everything else, and is wiped.
    SPONGE = auto()
    SAMPLER = auto()
    ENCODER = auto()
    DECODER = auto()
    CONSTANT = auto()


class Action(StrEnum):
    """What the multiplier does with the words of its vector."""

    LOAD = auto()  # They become the dense operand.
    STORE = auto()  # The product replaces them.
    COMPARE = auto()  # The product is compared with them.
    DECODE = auto()  # Their sum with the product goes to the decoder.


@dataclass(frozen=True)
class ByLevel:
    """A number that may depend on the level, such as a length in words."""

    name: str
    at: Mapping[int, int] = field(hash=False)


@dataclass(frozen=True)
class Value:
    """A byte string of the specification, such as `seed_pk` or `u`, and the memory that holds it."""

    name: str
    memory: Port
    words: ByLevel
    is_ragged: bool = False  # It ends within its last word, so whatever follows it in a byte string is shifted.


@dataclass(frozen=True, kw_only=True)
class CoreStep:
    remark: str
    words: ByLevel
    value: Value | None = None
    after: int = 0  # The step waits for this step of the other sequencer to end.
    follows: bool = False  # It need only stay behind that step, word for word.


@dataclass(frozen=True, kw_only=True)
class Move(CoreStep):
    source: Port
    sinks: frozenset[Port]
    is_shifted: bool = False
    constant: ByLevel | None = None
    restarts: bool = False  # The sponge starts a new hash.
    has_short_rate: bool = False  # That hash is SHA3-512.
    pads: bool = False  # The word is the last of the hash's input.
    draws: tuple[str, ...] = ()  # The sampler makes these vectors.
    selects: bool = False  # The rejection key is read instead if a comparison has failed.
    is_last: bool = False  # The step ends the request or the answer.


@dataclass(frozen=True, kw_only=True)
class Multiplication(CoreStep):
    action: Action
    factor: str | None = None
    addend: str | None = None
    adds_codeword: bool = False
    drawn: int = 0  # The step waits until the sampler has made this many vectors in all.


@dataclass(frozen=True)
class Program:
    """One operation of the KEM."""

    moves: tuple[Move, ...]
    multiplications: tuple[Multiplication, ...]


def is_for_key(vectors: tuple[str, ...]) -> bool:
    """Return whether these sparse vectors belong to the key, and not to an encryption."""
    return "y" in vectors
