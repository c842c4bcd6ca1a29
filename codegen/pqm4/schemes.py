"""What the programs run, a KEM or a product: what it must print, and how the reference judges its vectors."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from codegen.emit.manifest import Manifest
from codegen.places.place import CallingPlace
from codegen.places.registry import places_for
from codegen.run.platforms import MODEL
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK, Problem
from explorer.platform.leakage import STRICT, find_leakage
from hqcpy import HQC, CheckFailed, RequestError
from hqcpy.revisions import find_revision
from hqcpy.ring import Ring, multiply

PROGRAMS = ("test", "testvectors", "speed", "stack", "hashing")
_ROUNDS = 10  # of each part of the test program


class Scheme(ABC):
    programs: ClassVar[tuple[str, ...]]
    labels: ClassVar[dict[str, str]]  # of each operation, in the protocol
    agreement: ClassVar[str]
    test_lines: ClassVar[list[str]]

    scheme: str  # its name in tables
    entry: str  # a function of the folder
    sizes: dict[str, int]  # of the buffers that testvectors prints, in bytes

    @abstractmethod
    def definitions(self) -> dict[str, object]:
        """The macros that its C file needs."""

    @abstractmethod
    def check(self, vector: Sequence[bytes]) -> None:
        """Raises `CheckFailed` unless the reference agrees."""


class KemScheme(Scheme):
    programs = PROGRAMS
    labels: ClassVar = {"keygen": "keypair", "encaps": "encaps", "decaps": "decaps"}
    agreement = "OK KEYS"
    test_lines: ClassVar = [
        *["DONE key pair generation!", "DONE encapsulation!", "DONE decapsulation!", agreement, "+"] * _ROUNDS,
        *["OK invalid sk_a", "+"] * _ROUNDS,
        *["OK invalid ciphertext", "+"] * _ROUNDS,
    ]

    def __init__(self, manifest: Manifest) -> None:
        assert manifest.level and manifest.revision
        kem = self._kem = HQC(manifest.level, manifest.revision)
        self.scheme, self.entry = scheme_name(kem, manifest.leakage), f"{manifest.prefix}_dec"
        self.sizes = {"public key": kem.pk_bytes, "secret key": kem.sk_bytes, "ciphertext": kem.ct_bytes}
        self.sizes |= {"encapsulated secret": kem.ss_bytes, "decapsulated secret": kem.ss_bytes}

    def definitions(self) -> dict[str, object]:
        return {}

    def check(self, vector: Sequence[bytes]) -> None:
        """Any random source will do: a secret key holds what KeyGen drew, and Decaps repeats the encryption."""
        pk, sk, ct, sent, received = vector
        kem, drawn = self._kem, sum(self._kem.keygen_draws)
        seed = sk[:drawn] if find_revision(kem.revision).construction == "round4" else sk[-drawn:]
        if kem.keygen(seed) != (pk, sk):
            raise CheckFailed(f"the key pair is not one of {kem}")
        if not sent == received == kem.decaps(sk, ct):
            raise CheckFailed(f"the ciphertext and the shared secrets are not those of {kem}")


class ProductScheme(Scheme):
    programs = tuple(program for program in PROGRAMS if program != "hashing")
    labels: ClassVar = {"mul": "mul"}
    agreement = "OK PRODUCT"
    test_lines: ClassVar = ["DONE multiplication!", agreement, "+"] * _ROUNDS

    def __init__(self, manifest: Manifest) -> None:
        self._n, self._weight, self._words = manifest.n, manifest.weight, Problem.ring(manifest.n).words
        self.entry = f"{manifest.prefix}_mul{'_sparse' * bool(self._weight)}"
        self.scheme = f"mul-{self._n}" + f"-weight-{self._weight}" * bool(self._weight)
        self._lengths = {"a": self._words, "b": self._weight or self._words, "c": self._words}
        self.sizes = {name: WORD_BYTES * words for name, words in self._lengths.items()}

    def definitions(self) -> dict[str, object]:
        """Two cases: random operands, and the fullest."""
        n, rng, ones = self._n, random.Random(self._n), (1 << self._n) - 1
        if self._weight:
            supports = rng.sample(range(n), self._weight), range(n - self._weight, n)
            secrets = [sum(position << WORD_BITS * i for i, position in enumerate(each)) for each in supports]
        else:
            secrets = [rng.getrandbits(n), ones]
        cases = [(a, b, self._product(a, b)) for a, b in zip((rng.getrandbits(n), ones), secrets)]
        arrays = [[_braced([hex(w) for w in _words(*each)]) for each in zip(c, self._lengths.values())] for c in cases]
        lengths = {"WORDS": self._words, "SECRET_WORDS": self._lengths["b"]}
        return {"MUL": self.entry, **lengths, "CASES": _braced([_braced(case) for case in arrays])}

    def check(self, vector: Sequence[bytes]) -> None:
        a, b, c = (int.from_bytes(data, "little") for data in vector)
        if (self._weight and max(_words(b, self._weight)) >= self._n) or c != self._product(a, b):
            raise CheckFailed(f"c is not a * b modulo x^{self._n} - 1")

    def _product(self, a: int, b: int) -> int:
        return multiply(a, Ring(self._n).from_support(_words(b, self._weight)).bits if self._weight else b, self._n)


def scheme_of(manifest: Manifest) -> Scheme:
    chip = manifest.target_chip
    if chip.core != MODEL.core:
        raise RequestError(
            f"pqm4's programs are for the Cortex-M4, and this folder's target is {manifest.target}; "
            f"'hqc measure' runs it with --on {' or '.join(places_for(chip, CallingPlace))}, without pqm4's options"
        )
    return KemScheme(manifest) if manifest.kind == "kem" else ProductScheme(manifest)


def scheme_name(kem: HQC, leakage: str) -> str:
    """Not hqc-128: pqm4 would compare that with PQClean's scheme of the same name."""
    name = f"hqc-{kem.level}-{kem.revision}"
    if find_leakage(leakage) is STRICT:
        return name
    return f"{name}-{leakage}"


def _words(value: int, count: int) -> list[int]:
    return [value >> WORD_BITS * i & WORD_MASK for i in range(count)]


def _braced(items: Sequence[str]) -> str:
    return f"{{{', '.join(items)}}}"
