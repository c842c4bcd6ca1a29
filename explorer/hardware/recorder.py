"""Records an operation as steps of the two sequencers, and works out which step must wait for which."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from explorer.hardware.design import WORD_BYTES, CoreSpec, words_of
from explorer.hardware.sampling import Sampling
from explorer.hardware.steps import Action, ByLevel, Move, Multiplication, Port, Program, Value, is_for_key
from hqcpy.constructions import Hash
from hqcpy.parameters import Parameters

_SHAKE_PADDING, _SHA3_PADDING = b"\x1f", b"\x06"  # FIPS 202 begins the padding with these bytes.


class StepRecorder:
    def __init__(self, spec: CoreSpec) -> None:
        self.spec = spec
        self._moves: list[Move] = []
        self._multiplications: list[Multiplication] = []
        self._drawn: list[str] = []
        self._moved_in: dict[Value | None, int] = {}  # These two give the step that has written each vector.
        self._stored_in: dict[Value | None, int] = {}
        self._shifted: set[Port] = set()  # The byte strings at these ports have passed a ragged value.
        self._one_word = self.length("one", lambda _: WORD_BYTES)

    def length(self, name: str, in_bytes: Callable[[Parameters], int]) -> ByLevel:
        return self._by_level(f"{name}_words", lambda parameters: words_of(in_bytes(parameters)))

    def program(self) -> Program:
        moves = list(self._moves)
        received = max(i for i, move in enumerate(moves) if move.source is Port.REQUEST)
        # A request of the wrong length must get no answer at all.
        assert not any(Port.ANSWER in move.sinks for move in moves[:received])
        for i in (received, -1):
            moves[i] = replace(moves[i], is_last=True)
        return Program(tuple(moves), tuple(self._multiplications))

    def receive(self, *item: Value, absorbs: bool = False) -> None:
        """Take one item of the request, such as a key, which consists of these values."""
        for value in item:
            if absorbs:
                self._move("Receive and absorb", value, Port.REQUEST, value.memory, Port.SPONGE)
            else:
                self._move("Receive", value, Port.REQUEST, value.memory)
        self._shifted.discard(Port.REQUEST)

    def send(self, *item: Value) -> None:
        """Give one item of the answer, or the rest of one that `absorb` has begun."""
        for value in item:
            self._move("Send", value, value.memory, Port.ANSWER)
        if Port.ANSWER in self._shifted:
            self._end_string("Send the bytes that are left over", Port.ANSWER)

    def send_selected(self, key: Value) -> None:
        """Send the key if all comparisons hold, and otherwise the rejection key."""
        self.send(key)
        remark = "Send the key, or the rejection key"
        self._change(-1, remark=remark, selects=True, after=len(self._multiplications))

    @contextmanager
    def hashing(self, name: str, function: Hash) -> Iterator[None]:
        """Hash what is absorbed within the block. The digest is squeezed after it."""
        padding = _SHAKE_PADDING if function.function == "shake_256" else _SHA3_PADDING
        first = len(self._moves)
        yield
        self._change(first, restarts=True, has_short_rate=function.function == "sha3_512")
        self._pad(name, lambda _: bytes([function.domain]) + padding)

    def start_xof(self, seed: Value, suffix: Callable[[Parameters], bytes]) -> None:
        self.absorb(seed)
        self._change(-1, restarts=True)
        self._pad(f"XOF({seed.name})", lambda parameters: suffix(parameters) + _SHAKE_PADDING)

    def absorb(self, *values: Value, sends: bool = False) -> None:
        for value in values:
            if sends:
                self._move("Absorb and send", value, value.memory, Port.SPONGE, Port.ANSWER)
            else:
                self._move("Absorb", value, value.memory, Port.SPONGE)

    def squeeze(self, *values: Value) -> None:
        for value in values:
            self._move("Squeeze", value, Port.SPONGE, value.memory)

    def draw(self, vectors: tuple[str, ...]) -> None:
        """Give the sampler as much of the XOF as these sparse vectors can need."""
        words = {
            level: Sampling.of(self.spec, level, for_key=is_for_key(vectors)).words(len(vectors))
            for level in self.spec.levels
        }
        length = ByLevel("_".join([*vectors, "words"]), words)
        remark = f"Draw {', '.join(vectors)}"
        self._moves.append(
            Move(remark=remark, words=length, source=Port.SPONGE, sinks=frozenset({Port.SAMPLER}), draws=vectors)
        )
        self._drawn += vectors

    def encode(self, message: Value) -> None:
        self._move("Encode", message, message.memory, Port.ENCODER)

    def take_decoded(self, message: Value) -> None:
        self._move("Take the decoded", message, Port.DECODER, message.memory)

    def multiply(
        self, action: Action, result: Value, dense: Value, factor: str, addend: str | None = None, *, code: bool = False
    ) -> None:
        """Store, compare or decode `dense` * `factor` + `addend`. With `code`, the encoded message is added too."""
        self._add(Multiplication(remark=f"Load {dense.name}", words=dense.words, value=dense, action=Action.LOAD))

        formula = f"{dense.name} {factor}"
        if addend:
            formula += f" + {addend}"
        if code:
            formula += " + Encode(m)"
        remarks = {
            Action.STORE: f"{result.name} = {formula}",
            Action.COMPARE: f"Compare {result.name} with {formula}",
            Action.DECODE: f"Decode {result.name} + {formula}",
        }
        self._add(
            Multiplication(
                remark=remarks[action],
                words=result.words,
                value=result,
                action=action,
                factor=factor,
                addend=addend,
                adds_codeword=code,
                drawn=1 + max(self._drawn.index(name) for name in (factor, addend) if name),
            )
        )

    def _add(self, step: Multiplication) -> None:
        if step.value in self._moved_in:
            step = replace(step, after=self._moved_in[step.value], follows=True)
        self._multiplications.append(step)
        if step.action is Action.STORE:
            self._stored_in[step.value] = len(self._multiplications)

    def _move(self, verb: str, value: Value, source: Port, *sinks: Port) -> None:
        # These are the byte strings of which the value becomes a part, or from which it is cut.
        strings = ({source} & {Port.REQUEST}) | (set(sinks) & {Port.ANSWER, Port.SPONGE})
        is_shifted = bool(strings & self._shifted)
        assert not is_shifted or strings <= self._shifted, "one step has one shift"
        if value.is_ragged:
            self._shifted |= strings

        move = Move(
            remark=f"{verb} {value.name}",
            words=value.words,
            value=value,
            source=source,
            sinks=frozenset(sinks),
            is_shifted=is_shifted,
        )
        if value in self._stored_in:
            move = replace(move, after=self._stored_in[value], follows=True)
        self._moves.append(move)
        if Port.VECTORS in sinks:
            self._moved_in[value] = len(self._moves)

    def _pad(self, name: str, suffix: Callable[[Parameters], bytes]) -> None:
        self._end_string(f"End the input of {name}", Port.SPONGE)
        constant = self._by_level("suffix", lambda parameters: int.from_bytes(suffix(parameters), "little"))
        self._change(-1, constant=constant, pads=True)

    def _end_string(self, remark: str, sink: Port) -> None:
        """Move one constant word, which takes along the bytes that a ragged value has left over."""
        is_shifted = sink in self._shifted
        self._moves.append(
            Move(
                remark=remark,
                words=self._one_word,
                source=Port.CONSTANT,
                sinks=frozenset({sink}),
                is_shifted=is_shifted,
            )
        )
        self._shifted.discard(sink)

    def _change(self, index: int, **fields: Any) -> None:
        self._moves[index] = replace(self._moves[index], **fields)

    def _by_level(self, name: str, number: Callable[[Parameters], int]) -> ByLevel:
        return ByLevel(name, {level: number(parameters) for level, parameters in self.spec.parameters.items()})
