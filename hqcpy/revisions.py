"""The five revisions of HQC. Everything in which they differ is a field of `Revision`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from hqcpy import samplers
from hqcpy.errors import choose
from hqcpy.parameters import Parameters


@dataclass(frozen=True)
class Revision:
    id: str
    construction: Literal["round4", "v5"]
    levels: Mapping[int, Parameters] = field(repr=False, hash=False)
    seed_bytes: int
    shared_secret_bytes: int
    xof_suffix: bytes
    xof_unit: int  # Each read consumes a multiple of this many bytes.
    key_sampler: samplers.Sampler
    key_order: tuple[str, ...]
    encryption_sampler: samplers.Sampler
    encryption_order: tuple[str, ...]
    kat_suffix: bytes | None  # The KAT files' SHAKE generator has this suffix. None means NIST's AES generator.
    pk_bytes_hashed: int | None = None  # In round 4, this much of pk goes into theta. None means all of it.
    seed_is_secret_key: bool = False
    k_suffixes_seed_kem: bool = False  # The XOF of seed_kem has the byte k as its suffix.
    field_modulus: int = 0x11D
    alpha: int = 2
    reed_muller_flip: int = 0  # Code bit j is stored at position j xor this number.


_OLD_WEIGHTS = {
    1: Parameters(n=17669, n1=46, k=16, copies=3, w=66, wr=75),
    3: Parameters(n=35851, n1=56, k=24, copies=5, w=100, wr=114),
    5: Parameters(n=57637, n1=90, k=32, copies=5, w=131, wr=149),
}
_NEW_WEIGHTS = {
    1: replace(_OLD_WEIGHTS[1], w=67, wr=76),
    3: replace(_OLD_WEIGHTS[3], w=101, wr=114),
    5: replace(_OLD_WEIGHTS[5], w=132, wr=150),
}

_APRIL_2023 = Revision(
    id="2023-04-30",
    construction="round4",
    levels=_OLD_WEIGHTS,
    seed_bytes=40,
    shared_secret_bytes=64,
    xof_suffix=b"\x02",
    xof_unit=8,
    key_sampler=samplers.by_remainder,
    key_order=("x", "y"),
    encryption_sampler=samplers.by_remainder,
    encryption_order=("r1", "r2", "e"),
    kat_suffix=b"\x01",
)
_OCTOBER_2024 = replace(
    _APRIL_2023, id="2024-10-30", key_order=("y", "x"), encryption_order=("r2", "e", "r1"), pk_bytes_hashed=32
)
_V5_0 = replace(
    _OCTOBER_2024,
    id="v5.0",
    construction="v5",
    seed_bytes=32,
    shared_secret_bytes=32,
    xof_suffix=b"\x01",
    key_sampler=samplers.by_rejection_big_endian,
    encryption_sampler=samplers.by_scaling,
    kat_suffix=b"\x00",
    pk_bytes_hashed=None,
)
_V5_0_NEXT = replace(_V5_0, id="v5.0-next", xof_unit=1, key_sampler=samplers.by_rejection_little_endian)
_V5_1 = replace(
    _V5_0_NEXT,
    id="v5.1",
    levels=_NEW_WEIGHTS,
    xof_suffix=b"",
    kat_suffix=None,
    seed_is_secret_key=True,
    k_suffixes_seed_kem=True,
    field_modulus=0x11B,
    alpha=3,
    reed_muller_flip=7,
)

_BY_ID = {revision.id: revision for revision in (_APRIL_2023, _OCTOBER_2024, _V5_0, _V5_0_NEXT, _V5_1)}
REVISIONS = tuple(_BY_ID)


def find_revision(name: str) -> Revision:
    return choose("revision", name, _BY_ID)
