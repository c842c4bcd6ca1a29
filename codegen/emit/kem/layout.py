"""The memory of a KEM: its workspace, the sizes in its header, and how much stack it wipes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from codegen.emit.kem.design import Feature, is_x86, kem_of
from explorer import Request
from explorer.model.problem import WORD_BYTES, Problem
from explorer.rules.sparse import routing
from hqcpy import HQC
from hqcpy.parameters import SALT_BYTES

_HASH_BYTES = 32
_SPONGE_BYTES, _X86_SPONGE_BYTES = 208, 240
_ALIGNMENT = 8

VECTOR_SCRATCH_BYTES = 13 * 1024
"""Enough for each of x86's codes and samplers at each level. The C does not build if that is not so."""

# Bounds on the frames of our C, in bytes. Each check of a built folder holds them to account.
_ABOVE_A_KERNEL = 256  # from an entry point down to the call of a product
_WITHOUT_KERNELS = 640  # down to the bottom of Keccak or of a decoder
_ENTRY = 128  # the entry points, and the function that wipes but for its array
_UNOPTIMISED = 4  # times as much without optimisation, or with 64-bit registers
_ON_X86, _ON_X86_UNOPTIMISED, _PLACES_OF_A_VALUE = 4 << 10, 160 << 10, 8


class Member(NamedTuple):
    declaration: str
    size: int
    meaning: str


class Stack(NamedTuple):
    optimised: int  # bytes to wipe
    unoptimised: int
    entry: int = _ENTRY  # bytes in use besides


def stack(request: Request, kernel_stack_bytes: int, value_bytes: int = 0) -> Stack:
    """Without optimisation, each vector that a function for x86 computes has its places on the stack."""
    if is_x86(request):
        deepest = _aligned(_ON_X86 + 3 * kernel_stack_bytes // 2)
        return Stack(deepest, _ON_X86_UNOPTIMISED + _PLACES_OF_A_VALUE * value_bytes)
    deepest = _aligned(max(_WITHOUT_KERNELS, _ABOVE_A_KERNEL + kernel_stack_bytes))
    return Stack(deepest, _UNOPTIMISED * deepest)


def buffer_sizes(kem: HQC) -> dict[str, int]:
    """By the header's names for them."""
    revision, k = kem.pke.revision, kem.parameters.k
    expanded = kem.pk_bytes + revision.seed_bytes + k + _HASH_BYTES + kem.parameters.vector_bytes
    return {
        "PUBLIC_KEY": kem.pk_bytes,
        "SECRET_KEY": kem.sk_bytes,
        "CIPHERTEXT": kem.ct_bytes,
        "SHARED_SECRET": kem.ss_bytes,
        "KEYPAIR_COINS": sum(kem.keygen_draws),
        "ENC_COINS": k + SALT_BYTES,
    } | ({"EXPANDED_KEY": expanded} if revision.construction == "v5" else {})


def coins_bytes(kem: HQC) -> int:
    """Enough for either operation."""
    return max(sum(kem.keygen_draws), kem.parameters.k + SALT_BYTES)


def selftest_bytes(kem: HQC, work_bytes: int) -> int:
    return _aligned(work_bytes + kem.pk_bytes + kem.sk_bytes + kem.ct_bytes + kem.ss_bytes + coins_bytes(kem))


@dataclass(frozen=True)
class Workspace:
    kem: HQC
    features: frozenset[Feature]
    product_bytes: Mapping[str, int]  # the workspace of each operation's own kernel
    routes: bool  # whether supports are added by the routing network
    x86: bool = False

    @classmethod
    def of(cls, request: Request, features: frozenset[Feature], product_bytes: Mapping[str, int]) -> Self:
        x86 = is_x86(request)
        return cls(kem_of(request), features, product_bytes, routes=request.leakage == "strict" and not x86, x86=x86)

    @property
    def side_by_side(self) -> bool:
        return self.x86 and Feature.SERIAL_HASHING not in self.features

    @property
    def sponges(self) -> int:
        return 3 if self.side_by_side else 1

    @property
    def keeps_h(self) -> bool:
        """Whether h has a vector to itself, as it must if it is expanded beside other work."""
        return self.side_by_side or Feature.KEEP_H in self.features

    @property
    def kernel_bytes(self) -> dict[str, int]:
        """What all the kernels that an operation runs need."""
        adder = WORD_BYTES * routing.scratch_words(self.kem.parameters.wr) if self.routes else _ALIGNMENT
        own = {
            name: _aligned(max(size, adder, VECTOR_SCRATCH_BYTES * self.x86))
            for name, size in self.product_bytes.items()
        }
        return own | {"decaps": max(own.values())}

    @property
    def vectors(self) -> list[tuple[str, int, str]]:
        """Name, place and meaning. A kernel of two public operands takes two neighbours as one."""
        shares = not self.features.isdisjoint((Feature.SHARE_R2, Feature.SHARE_Y))
        product = 2 if shares else 1
        results = [("PRODUCT", product, "a product; else scratch"), ("SECOND", 3, "the other of two")][: 1 + shares]
        h = product + len(results) if self.keeps_h else product - 1
        return [("OPERAND", 0, "u or s; else scratch"), *results, ("H", h, "h")]

    @property
    def members(self) -> list[Member]:
        """Those after the sponges. Each is whole words long."""
        p, revision = self.kem.parameters, self.kem.pke.revision
        v5, remakes = revision.construction == "v5", revision.seed_is_secret_key
        count, words = 1 + max(place for _, place, _ in self.vectors), Problem.ring(p.n).words

        def array(name: str, size: int, meaning: str) -> Member:
            size += -size % WORD_BYTES
            return Member(f"uint8_t {name}[{size}]", size, meaning)

        return [
            array("coins", coins_bytes(self.kem), "from the random source"),
            array("digest", 2 * _HASH_BYTES if v5 else revision.seed_bytes, "seeds, or what gives theta"),
            *[array("hash", _HASH_BYTES, "H(pk), and then the rejection key")] * v5,
            *[array("sigma", p.k, "the secret of rejections")] * remakes,
            array("m", p.k, "as decrypted"),
            array("symbols", p.n1, "of the Reed-Solomon code"),
            Member("uint32_t supports[3][WR]", 3 * WORD_BYTES * p.wr, "the positions of sparse vectors"),
            *[array("remade_seed", revision.seed_bytes, "with the first vector, a pk that was made anew")] * remakes,
            Member(f"uint32_t vectors[{count} * WORDS]", count * WORD_BYTES * words, "dense vectors"),
            Member(
                f"uint64_t kernel[{self.kernel_bytes['decaps'] // _ALIGNMENT}]",
                self.kernel_bytes["decaps"],
                "the workspace of a kernel",
            ),
        ]

    @property
    def work_bytes(self) -> int:
        sponges = self.sponges * (_X86_SPONGE_BYTES if self.x86 else _SPONGE_BYTES)
        return _aligned(sponges + sum(member.size for member in self.members))

    @property
    def sizes(self) -> dict[str, int]:
        """All that the header gives."""
        work = self.work_bytes
        return buffer_sizes(self.kem) | {"WORK": work, "SELFTEST_WORK": selftest_bytes(self.kem, work)}


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT
