"""The numbers in a KEM's C, all computed from the reference."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from codegen.emit.kem.layout import coins_bytes
from explorer.model.problem import WORD_BITS, WORD_BYTES, Problem
from hqcpy import HQC, samplers
from hqcpy.parameters import SALT_BYTES


class Sampler(NamedTuple):
    narrowing: str  # the C function that brings a draw into its range
    rejects: bool = False
    big_endian: bool = False


_SAMPLERS: dict[samplers.Sampler, Sampler] = {
    samplers.by_remainder: Sampler("reduce"),
    samplers.by_scaling: Sampler("scale"),
    samplers.by_rejection_big_endian: Sampler("reduce", rejects=True, big_endian=True),
    samplers.by_rejection_little_endian: Sampler("reduce", rejects=True),
}


def constants(kem: HQC) -> dict[str, object]:
    """By the templates' names for them."""
    revision = kem.pke.revision
    return {
        "constants": _parameters(kem),
        "key_sampler": _SAMPLERS[revision.key_sampler],
        "noise_sampler": _SAMPLERS[revision.encryption_sampler],
        "reed_muller_rows": [_words(kem.pke.reed_muller.encode(bytes([1 << bit])))[0] for bit in range(5)],
        "code_bits": [position ^ revision.reed_muller_flip for position in range(8)],
        "field_taps": [bit for bit in range(8) if revision.field_modulus >> bit & 1],
        "reed_solomon_tables": _reed_solomon_tables(kem),
        "selftest_coins": coins_bytes(kem),
        "known_answers": _known_answers(kem),
    }


def _parameters(kem: HQC) -> list[tuple[str, int, str]]:
    p = kem.parameters
    return [
        ("N", p.n, "the ring is GF(2)[x]/(x^N - 1)"),
        ("W", p.w, "the weight of x and y"),
        ("WR", p.wr, "the weight of r1, r2 and e"),
        ("K", p.k, "bytes in a message"),
        ("N1", p.n1, "symbols in a Reed-Solomon codeword"),
        ("T", (p.n1 - p.k) // 2, "wrong symbols that are corrected"),
        ("COPIES", p.copies, "repetitions of a Reed-Muller word"),
        ("WORDS", Problem.ring(p.n).words, "ceil(N / 32)"),
        ("VECTOR_BYTES", p.vector_bytes, "of h, s and u"),
        ("CODEWORD_BYTES", p.codeword_bytes, "of v"),
        ("SEED_BYTES", kem.pke.revision.seed_bytes, "of every seed"),
        ("SALT_BYTES", SALT_BYTES, "at the end of a ciphertext"),
    ]


def _reed_solomon_tables(kem: HQC) -> list[tuple[str, str, list[list[int]]]]:
    code = kem.pke.reed_solomon
    parity, alpha = code.parity_bytes, code.field.alpha
    return [
        ("GENERATOR", "The coefficients of g, without the leading 1.", _sliced(code.generator[:-1])),
        ("ROOTS", "The roots of g: alpha^1 to alpha^2T.", _sliced([alpha(i + 1) for i in range(parity)])),
        ("POINTS", "alpha^(2T + i), for message symbol i.", _sliced([alpha(i) for i in range(parity, code.n1)])),
    ]


def _sliced(elements: Sequence[int]) -> list[list[int]]:
    """Blocks of eight words, each with one bit of 32 elements."""
    blocks = [elements[start : start + WORD_BITS] for start in range(0, len(elements), WORD_BITS)]
    return [[sum((x >> bit & 1) << lane for lane, x in enumerate(block)) for bit in range(8)] for block in blocks]


def _known_answers(kem: HQC) -> list[tuple[str, str, tuple[int, ...]]]:
    coins, k = bytes(range(coins_bytes(kem))), kem.parameters.k
    pk, sk = kem.keygen(coins[: sum(kem.keygen_draws)])
    ct, ss = kem.encaps(pk, coins[:k], coins[k : k + SALT_BYTES])
    rejected = kem.decaps(sk, bytes([ct[0] ^ 1]) + ct[1:])
    return [
        ("ACCEPTED", "The shared secret when both operations have the coins 0, 1, 2, ...", _words(ss)),
        ("REJECTED", "The same with the first bit of the ciphertext flipped.", _words(rejected)),
    ]


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // WORD_BYTES}I", data)
