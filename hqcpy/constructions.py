"""The two ways in which HQC has made a KEM of its encryption. Lengths are checked by the caller."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import accumulate, pairwise

from hqcpy.parameters import SALT_BYTES
from hqcpy.pke import PKE
from hqcpy.xof import XOF


def cut(data: bytes, *lengths: int) -> list[bytes]:
    """Return pieces of the given lengths, and then the rest of the data."""
    return [data[start:end] for start, end in pairwise([0, *accumulate(lengths), len(data)])]


@dataclass(frozen=True)
class Hash:
    """One of HQC's hashes: a function of FIPS 202, applied to the data and then a byte that names the domain."""

    function: str  # This is hashlib's name for it.
    domain: int
    digest_bytes: int

    def __call__(self, data: bytes) -> bytes:
        message = data + bytes([self.domain])
        if self.function == "shake_256":
            return hashlib.shake_256(message).digest(self.digest_bytes)
        return hashlib.new(self.function, message).digest()


class Construction(ABC):
    def __init__(self, pke: PKE) -> None:
        self.pke = pke
        self.revision = pke.revision
        self.k = pke.parameters.k
        self.seed_bytes = pke.revision.seed_bytes
        self.pk_bytes = self.seed_bytes + pke.parameters.vector_bytes

    @property
    @abstractmethod
    def draws(self) -> tuple[int, ...]:
        """Return the lengths that KeyGen asks of its random source, in order."""

    @property
    @abstractmethod
    def sk_bytes(self) -> int: ...

    @abstractmethod
    def keygen(self, drawn: bytes) -> tuple[bytes, bytes]: ...

    @abstractmethod
    def encaps(self, pk: bytes, m: bytes, salt: bytes) -> tuple[bytes, bytes]: ...

    @abstractmethod
    def decaps(self, sk: bytes, ct: bytes) -> bytes: ...


class Round4(Construction):
    """NIST's fourth round. Its rejection key leaves out the salt: a flaw of the design (CVE-2025-48946)."""

    G = Hash("shake_256", domain=3, digest_bytes=64)
    K = Hash("shake_256", domain=4, digest_bytes=64)

    @property
    def draws(self) -> tuple[int, ...]:
        return self.seed_bytes, self.k, self.seed_bytes

    @property
    def sk_bytes(self) -> int:
        return self.seed_bytes + self.k + self.pk_bytes

    def keygen(self, drawn: bytes) -> tuple[bytes, bytes]:
        seed_sk, sigma, seed_pk = cut(drawn, self.seed_bytes, self.k)
        pk = self.pke.public_key(seed_pk, seed_sk)
        return pk, seed_sk + sigma + pk

    def encaps(self, pk: bytes, m: bytes, salt: bytes) -> tuple[bytes, bytes]:
        theta = self.G(m + pk[: self.revision.pk_bytes_hashed] + salt)[: self.seed_bytes]
        c = self.pke.encrypt(pk, m, theta)
        return c + salt, self.K(m + c)

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        seed_sk, sigma, pk = cut(sk, self.seed_bytes, self.k)
        c, salt = cut(ct, len(ct) - SALT_BYTES)
        again, ss = self.encaps(pk, self.pke.decrypt(seed_sk, c), salt)
        return ss if again == ct else self.K(sigma + c)


class V5(Construction):
    """The specification of 2025-08-22 and its successors."""

    G = Hash("sha3_512", domain=0, digest_bytes=64)
    H = Hash("sha3_256", domain=1, digest_bytes=32)
    I = Hash("sha3_512", domain=2, digest_bytes=64)  # noqa: E741 - the specification's name
    J = Hash("sha3_256", domain=3, digest_bytes=32)

    @property
    def draws(self) -> tuple[int, ...]:
        return (self.seed_bytes,)

    @property
    def sk_bytes(self) -> int:
        return self.seed_bytes if self.revision.seed_is_secret_key else self.pk_bytes + 2 * self.seed_bytes + self.k

    def expand(self, seed_kem: bytes) -> bytes:
        """Return the long form of the secret key: pk || seed_dk || sigma || seed_kem."""
        xof = XOF(seed_kem + bytes([self.k])) if self.revision.k_suffixes_seed_kem else self.pke.xof(seed_kem)
        seed_pke, sigma = xof.read(self.seed_bytes), xof.read(self.k)
        seed_dk, seed_pk = cut(self.I(seed_pke), self.seed_bytes)
        return self.pke.public_key(seed_pk, seed_dk) + seed_dk + sigma + seed_kem

    def keygen(self, drawn: bytes) -> tuple[bytes, bytes]:
        expanded = self.expand(drawn)
        sk = drawn if self.revision.seed_is_secret_key else expanded
        return expanded[: self.pk_bytes], sk

    def encaps(self, pk: bytes, m: bytes, salt: bytes) -> tuple[bytes, bytes]:
        ss, theta = cut(self.G(self.H(pk) + m + salt), self.revision.shared_secret_bytes)
        return self.pke.encrypt(pk, m, theta) + salt, ss

    def decaps(self, sk: bytes, ct: bytes) -> bytes:
        expanded = self.expand(sk) if self.revision.seed_is_secret_key else sk
        pk, seed_dk, sigma, _ = cut(expanded, self.pk_bytes, self.seed_bytes, self.k)
        c, salt = cut(ct, len(ct) - SALT_BYTES)
        again, ss = self.encaps(pk, self.pke.decrypt(seed_dk, c), salt)
        return ss if again == ct else self.J(self.H(pk) + sigma + ct)


CONSTRUCTIONS: dict[str, type[Construction]] = {"round4": Round4, "v5": V5}
