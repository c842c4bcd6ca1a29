"""The public-key encryption under the KEM, common to all revisions."""

from hqcpy.codes.field import Field
from hqcpy.codes.reed_muller import ReedMuller
from hqcpy.codes.reed_solomon import ReedSolomon
from hqcpy.parameters import Parameters
from hqcpy.revisions import Revision
from hqcpy.ring import Multiplier, Ring, Vector
from hqcpy.xof import XOF


class PKE:
    def __init__(self, parameters: Parameters, revision: Revision, multiplier: Multiplier) -> None:
        self.parameters, self.revision = parameters, revision
        self.ring = Ring(parameters.n, multiplier)
        self.reed_solomon = ReedSolomon(Field(revision.field_modulus, revision.alpha), parameters.n1, parameters.k)
        self.reed_muller = ReedMuller(parameters.copies, revision.reed_muller_flip)

    def public_key(self, seed_pk: bytes, secret_seed: bytes) -> bytes:
        x, y = self.key_vectors(secret_seed)
        s = x + self.expand(seed_pk) * y
        return seed_pk + s.to_bytes(self.parameters.vector_bytes)

    def encrypt(self, pk: bytes, m: bytes, theta: bytes) -> bytes:
        h = self.expand(pk[: self.revision.seed_bytes])
        s = self.ring.from_bytes(pk[self.revision.seed_bytes :])
        r1, r2, e = self.encryption_vectors(theta)
        u = r1 + h * r2
        v = self.encode(m) + s * r2 + e
        return u.to_bytes(self.parameters.vector_bytes) + v.to_bytes(self.parameters.codeword_bytes)

    def decrypt(self, secret_seed: bytes, c: bytes) -> bytes:
        u = self.ring.from_bytes(c[: self.parameters.vector_bytes])
        v = self.ring.from_bytes(c[self.parameters.vector_bytes :])
        _, y = self.key_vectors(secret_seed)
        return self.decode(v + u * y)

    def encode(self, m: bytes) -> Vector:
        return self.ring.from_bytes(self.reed_muller.encode(self.reed_solomon.encode(m)))

    def decode(self, noisy: Vector) -> bytes:
        return self.reed_solomon.decode(self.reed_muller.decode(noisy.to_bytes(self.parameters.codeword_bytes)))

    def xof(self, seed: bytes) -> XOF:
        return XOF(seed + self.revision.xof_suffix, self.revision.xof_unit)

    def expand(self, seed_pk: bytes) -> Vector:
        """Return the uniform vector h."""
        return self.ring.from_bytes(self.xof(seed_pk).read(self.parameters.vector_bytes)).low(self.ring.n)

    def key_vectors(self, secret_seed: bytes) -> list[Vector]:
        """Return x and y, which are drawn in the revision's order."""
        xof = self.xof(secret_seed)
        sample = self.revision.key_sampler
        drawn = {name: sample(xof, self.ring.n, self.parameters.w) for name in self.revision.key_order}
        return [self.ring.from_support(drawn[name]) for name in ("x", "y")]

    def encryption_vectors(self, theta: bytes) -> list[Vector]:
        """Return r1, r2 and e, which are drawn in the revision's order."""
        xof = self.xof(theta)
        sample = self.revision.encryption_sampler
        drawn = {name: sample(xof, self.ring.n, self.parameters.wr) for name in self.revision.encryption_order}
        return [self.ring.from_support(drawn[name]) for name in ("r1", "r2", "e")]
