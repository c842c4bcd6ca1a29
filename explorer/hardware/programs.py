"""HQC's operations as programs for the core. They follow `hqcpy.constructions` and `hqcpy.pke`.

Each sequencer runs its steps in the order in which they are written here, and the two run side by side. So a hash that
comes after a product in the text runs during that product, or word for word behind it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cache

from explorer.hardware.design import CoreSpec
from explorer.hardware.recorder import StepRecorder
from explorer.hardware.steps import Action, Port, Program, Value
from hqcpy.constructions import V5, Round4
from hqcpy.parameters import SALT_BYTES


@cache
def programs_of(spec: CoreSpec) -> dict[str, Program]:
    """Return the program of each of the core's operations.

    >>> keygen = programs_of(CoreSpec("2024-10-30"))["keygen"]
    >>> [step.remark for step in keygen.multiplications]
    ['Load h', 's = h y + x']
    """
    programs = {}
    for operation in spec.operations:
        recorder = _CONSTRUCTIONS[spec.rules.construction](spec)
        getattr(recorder, operation)()
        programs[operation] = recorder.program()
    return programs


class _Encryption(StepRecorder, ABC):
    """The values and the steps that both constructions share."""

    def __init__(self, spec: CoreSpec) -> None:
        super().__init__(spec)
        self.rules = rules = spec.rules
        self.seed_words = self.length("seed", lambda _: rules.seed_bytes)
        message_words = self.length("message", lambda parameters: parameters.k)
        key_words = self.length("key", lambda _: rules.shared_secret_bytes)
        vector_words = self.length("vector", lambda parameters: parameters.vector_bytes)

        self.h, self.s, self.u = (Value(name, Port.VECTORS, vector_words, is_ragged=True) for name in "hsu")
        self.v = Value("v", Port.VECTORS, self.length("codeword", lambda parameters: parameters.codeword_bytes))
        self.seed_pk, self.theta = self.seed("seed_pk"), self.seed("theta")
        self.m, self.sigma = Value("m", Port.SEEDS, message_words), Value("sigma", Port.SEEDS, message_words)
        self.salt = Value("salt", Port.SEEDS, self.length("salt", lambda _: SALT_BYTES))
        self.key, self.rejection_key = (
            Value("key", Port.SEEDS, key_words),
            Value("rejection_key", Port.SEEDS, key_words),
        )
        self.pk = (self.seed_pk, self.s)
        self.ct = (self.u, self.v, self.salt)

    @abstractmethod
    def keygen(self) -> None: ...

    @abstractmethod
    def encaps(self) -> None: ...

    @abstractmethod
    def decaps(self) -> None: ...

    def seed(self, name: str) -> Value:
        return Value(name, Port.SEEDS, self.seed_words)

    def xof(self, seed: Value) -> None:
        self.start_xof(seed, lambda _: self.rules.xof_suffix)

    def expand_h(self) -> None:
        self.xof(self.seed_pk)
        self.squeeze(self.h)

    def make_public_key(self, secret_seed: Value) -> None:
        self.xof(secret_seed)
        self.draw(self.rules.key_order)
        self.expand_h()
        self.multiply(Action.STORE, self.s, self.h, "y", "x")

    def draw_y(self, secret_seed: Value) -> None:
        order = self.rules.key_order
        self.xof(secret_seed)
        self.draw(order[: order.index("y") + 1])

    def draw_errors(self) -> None:
        self.xof(self.theta)
        self.draw(self.rules.encryption_order)

    def encrypt(self, action: Action) -> None:
        self.multiply(action, self.u, self.h, "r2", "r1")
        self.multiply(action, self.v, self.s, "r2", "e", code=True)

    def start_decrypting(self) -> None:
        self.multiply(Action.DECODE, self.v, self.u, "y")

    def finish_decrypting(self) -> None:
        self.take_decoded(self.m)
        self.encode(self.m)


class _Round4(_Encryption):
    def __init__(self, spec: CoreSpec) -> None:
        super().__init__(spec)
        self.seed_sk = self.seed("seed_sk")
        self.sk = (self.seed_sk, self.sigma, *self.pk)

    def keygen(self) -> None:
        self.receive(self.seed_sk, self.sigma, self.seed_pk)
        self.make_public_key(self.seed_sk)
        self.send(*self.pk)
        self.send(*self.sk)

    def encaps(self) -> None:
        self.receive(*self.pk)
        self.receive(self.m, self.salt)
        self.encode(self.m)
        self.derive_theta()
        self.draw_errors()
        self.expand_h()
        self.encrypt(Action.STORE)
        with self.hashing("K", Round4.K):
            self.absorb(self.m)
            self.absorb(self.u, self.v, sends=True)
        self.send(self.salt)
        self.squeeze(self.key)
        self.send(self.key)

    def decaps(self) -> None:
        self.receive(*self.sk)
        self.draw_y(self.seed_sk)
        self.receive(*self.ct)
        self.start_decrypting()
        self.expand_h()
        self.finish_decrypting()
        self.derive_theta()
        self.draw_errors()
        self.encrypt(Action.COMPARE)
        for secret, key in ((self.m, self.key), (self.sigma, self.rejection_key)):
            with self.hashing("K", Round4.K):
                self.absorb(secret, self.u, self.v)
            self.squeeze(key)
        self.send_selected(self.key)

    def derive_theta(self) -> None:
        hashed: tuple[Value, ...] = self.pk
        if length := self.rules.pk_bytes_hashed:
            hashed = (replace(self.seed_pk, words=self.length("hashed", lambda _: length)),)
        with self.hashing("G", Round4.G):
            self.absorb(self.m, *hashed, self.salt)
        self.squeeze(self.theta)


class _V5(_Encryption):
    def __init__(self, spec: CoreSpec) -> None:
        super().__init__(spec)
        self.seed_kem, self.seed_pke, self.seed_dk = self.seed("seed_kem"), self.seed("seed_pke"), self.seed("seed_dk")
        self.hash_of_pk = Value("hash_of_pk", Port.SEEDS, self.length("hash", lambda _: V5.H.digest_bytes))
        self.sk: tuple[Value, ...] = (*self.pk, self.seed_dk, self.sigma, self.seed_kem)
        if self.rules.seed_is_secret_key:
            self.sk = (self.seed_kem,)

    def keygen(self) -> None:
        self.receive(self.seed_kem)
        self.expand_key()
        self.send(*self.pk)
        self.send(*self.sk)

    def encaps(self) -> None:
        with self.hashing("H", V5.H):
            self.receive(*self.pk, absorbs=True)
        self.squeeze(self.hash_of_pk)
        self.receive(self.m, self.salt)
        self.encode(self.m)
        self.derive_key_and_theta()
        self.draw_errors()
        self.expand_h()
        self.encrypt(Action.STORE)
        self.send(*self.ct)
        self.send(self.key)

    def decaps(self) -> None:
        self.receive(*self.sk)
        if self.rules.seed_is_secret_key:
            self.expand_key()
        else:
            self.draw_y(self.seed_dk)
        self.receive(*self.ct)
        self.start_decrypting()
        with self.hashing("H", V5.H):
            self.absorb(*self.pk)
        self.squeeze(self.hash_of_pk)
        if not self.rules.seed_is_secret_key:
            self.expand_h()
        self.finish_decrypting()
        self.derive_key_and_theta()
        self.draw_errors()
        self.encrypt(Action.COMPARE)
        with self.hashing("J", V5.J):
            self.absorb(self.hash_of_pk, self.sigma, *self.ct)
        self.squeeze(self.rejection_key)
        self.send_selected(self.key)

    def expand_key(self) -> None:
        if self.rules.k_suffixes_seed_kem:
            self.start_xof(self.seed_kem, lambda parameters: bytes([parameters.k]))
        else:
            self.xof(self.seed_kem)
        self.squeeze(self.seed_pke, self.sigma)
        with self.hashing("I", V5.I):
            self.absorb(self.seed_pke)
        self.squeeze(self.seed_dk, self.seed_pk)
        self.make_public_key(self.seed_dk)

    def derive_key_and_theta(self) -> None:
        with self.hashing("G", V5.G):
            self.absorb(self.hash_of_pk, self.m, self.salt)
        self.squeeze(self.key, self.theta)


_CONSTRUCTIONS: dict[str, type[_Encryption]] = {"round4": _Round4, "v5": _V5}
