"""The keys with which a KEM is checked. In construction v5, a key's time depends on what its sampler rejects."""

from collections.abc import Callable
from typing import NamedTuple

from hqcpy import HQC
from hqcpy.constructions import V5
from hqcpy.xof import XOF

_SAMPLER_BYTES_PER_CANDIDATE = 3  # The key sampler of construction v5 draws positions of 24 bits.


class Key(NamedTuple):
    coins: bytes
    pk: bytes
    sk: bytes
    full_sk: bytes  # This form of the secret key contains pk, even where `sk` is only a seed.
    has_rejection: bool  # The key sampler rejects a candidate position for this key, and so takes longer.


def v5_of(kem: HQC) -> V5 | None:
    """Return the KEM's construction if that is v5. Only it has expanded keys, and a key sampler that rejects."""
    return V5(kem.pke) if kem.pke.revision.construction == "v5" else None


def draw_key(kem: HQC, draw_coins: Callable[[int], bytes], *, has_rejection: bool) -> Key:
    """Draw keys until the sampler behaves as wanted. Outside construction v5, the first key serves."""
    v5 = v5_of(kem)
    while True:
        coins = draw_coins(sum(kem.keygen_draws))
        pk, sk = kem.keygen(coins)
        if not v5:
            return Key(coins, pk, sk, sk, has_rejection)
        full_sk = v5.expand(coins)
        secret_seed = full_sk[len(pk) : len(pk) + v5.seed_bytes]
        if _sampler_rejects(kem, secret_seed) == has_rejection:
            return Key(coins, pk, sk, full_sk, has_rejection)


def _sampler_rejects(kem: HQC, secret_seed: bytes) -> bool:
    """Return whether the key sampler reads more candidates from this seed than the key has positions."""
    revision = kem.pke.revision
    parameters = kem.parameters
    xof = _CountingXOF(secret_seed + revision.xof_suffix, revision.xof_unit)
    for _ in revision.key_order:
        revision.key_sampler(xof, parameters.n, parameters.w)
    positions = parameters.w * len(revision.key_order)
    return xof.bytes_read > _SAMPLER_BYTES_PER_CANDIDATE * positions


class _CountingXOF(XOF):
    bytes_read = 0

    def read(self, length: int) -> bytes:
        self.bytes_read += length
        return super().read(length)
