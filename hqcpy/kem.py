"""The key encapsulation, as users call it."""

from secrets import token_bytes
from typing import Protocol

from hqcpy.constructions import CONSTRUCTIONS
from hqcpy.errors import RequestError
from hqcpy.parameters import SALT_BYTES, SECURITY_BITS, Parameters, parse_level
from hqcpy.pke import PKE
from hqcpy.revisions import find_revision
from hqcpy.ring import Multiplier, multiply


class Operations(Protocol):
    """The three operations, which `HQC` calls once it has checked the lengths and drawn the random bytes."""

    def keygen(self, drawn: bytes) -> tuple[bytes, bytes]: ...

    def encaps(self, pk: bytes, m: bytes, salt: bytes) -> tuple[bytes, bytes]: ...

    def decaps(self, sk: bytes, ct: bytes) -> bytes: ...


class HQC:
    """One revision of HQC, at a standard level or on custom `Parameters`.

    >>> kem = HQC(1, "v5.1")
    >>> pk, sk = kem.keygen()
    >>> ct, ss = kem.encaps(pk)
    >>> kem.decaps(sk, ct) == ss
    True

    Revisions do not interoperate, and sizes do not tell them apart, so the revision has no default.
    """

    def __init__(self, level: int | str | Parameters, revision: str, *, multiplier: Multiplier = multiply) -> None:
        rules = find_revision(revision)
        self.revision = rules.id
        if isinstance(level, Parameters):
            self.level = None
            self.parameters = level
            self.name = f"HQC with n = {level.n}"
        else:
            self.level = parse_level(level)
            self.parameters = rules.levels[self.level]
            self.name = f"HQC-{SECURITY_BITS[self.level] if rules.construction == 'round4' else self.level}"
        self.pke = PKE(self.parameters, rules, multiplier)
        construction = CONSTRUCTIONS[rules.construction](self.pke)
        self._operations: Operations = construction
        self.keygen_draws = construction.draws
        self.pk_bytes, self.sk_bytes = construction.pk_bytes, construction.sk_bytes
        self.ct_bytes = self.parameters.vector_bytes + self.parameters.codeword_bytes + SALT_BYTES
        self.ss_bytes = rules.shared_secret_bytes

    def __repr__(self) -> str:
        return f"HQC({self.level or self.parameters}, {self.revision!r})"

    def __str__(self) -> str:
        return f"{self.name}, revision {self.revision}"

    def keygen(self, seed: bytes | None = None) -> tuple[bytes, bytes]:
        """Return (pk, sk). `seed` holds all the bytes that KeyGen draws, in order."""
        return self._operations.keygen(self._given_or_drawn("seed", seed, sum(self.keygen_draws)))

    def encaps(self, pk: bytes, m: bytes | None = None, salt: bytes | None = None) -> tuple[bytes, bytes]:
        """Return (ct, ss)."""
        return self._operations.encaps(
            self._checked("public key", pk, self.pk_bytes),
            self._given_or_drawn("message", m, self.parameters.k),
            self._given_or_drawn("salt", salt, SALT_BYTES),
        )

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        """Return ss. A forged ciphertext gives an unrelated secret, not an error."""
        return self._operations.decaps(
            self._checked("secret key", sk, self.sk_bytes), self._checked("ciphertext", ct, self.ct_bytes)
        )

    def _given_or_drawn(self, what: str, value: bytes | None, length: int) -> bytes:
        return token_bytes(length) if value is None else self._checked(what, value, length)

    def _checked(self, what: str, value: bytes, length: int) -> bytes:
        try:
            data = bytes(memoryview(value))
        except TypeError:
            raise TypeError(f"the {what} must be bytes, not {type(value).__name__}") from None
        if len(data) != length:
            raise RequestError(f"the {what} of {self} has {length} bytes, not {len(data)}")
        return data
