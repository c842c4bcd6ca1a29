"""The codes and samplers of a KEM for x86: which forms there are, their constants, and their files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from codegen.backend.render import Renderer
from explorer.platform.chips import Chip
from explorer.platform.leakage import ADDRESSES, ADDRESSES_IN_WORK, Leakage
from hqcpy import HQC

VECTOR_SCRATCH_BYTES = 13 * 1024
"""This is enough for each code and sampler at each level. The C does not build if that is not so."""

_BITS = {"avx2": 256, "avx512": 512}
_ROW_BYTES = 32  # the Reed-Solomon code has only the narrower vectors
_NARROW = ("rm_encode", "reed_solomon")

_INTRINSICS = {
    **{f"all{width}": f"set1_epi{width}" for width in (8, 16, 32)},
    **{f"{name}{width}": f"{name}_epi{width}" for name in ("add", "sub") for width in (8, 16, 32)},
    **{f"left{width}": f"slli_epi{width}" for width in (16, 32, 64)},
    **{f"right{width}": f"srli_epi{width}" for width in (16, 32, 64)},
    **{f"pack{width}": f"packus_epi{width}" for width in (16, 32)},
    "signed_right32": "srai_epi32",
    "abs16": "abs_epi16",
    "max16": "max_epu16",
    "min16": "min_epu16",
    "min32": "min_epu32",
    "dot8": "maddubs_epi16",
    "multiply32": "mullo_epi32",
    "multiply_even32": "mul_epu32",
    "low8": "unpacklo_epi8",
    "high8": "unpackhi_epi8",
    "look_up": "shuffle_epi8",
}

_SIGNATURES = (  # each with the template of its vector forms
    ("sample", "sample_key", "uint32_t support[W], {P}_sponge *xof, uint32_t *scratch"),
    ("sample", "sample_noise", "uint32_t support[WR], {P}_sponge *xof, uint32_t *scratch"),
    ("add_support", "add_support", "uint32_t *v, const uint32_t *support, unsigned weight, uint32_t *scratch"),
    ("reed_solomon", "rs_encode", "uint8_t symbols[N1], const uint8_t m[K], uint32_t *scratch"),
    ("reed_solomon", "rs_decode", "uint8_t m[K], const uint8_t symbols[N1], uint32_t *scratch"),
    ("rm_encode", "rm_encode", "uint32_t *vector, const uint8_t symbols[N1]"),
    ("rm_decode", "rm_decode", "uint8_t symbols[N1], const uint32_t *vector, uint32_t *scratch"),
)


class _Table(NamedTuple):
    declarator: str
    meaning: str
    values: Sequence[object]


class _Function(NamedTuple):
    part: str
    name: str
    parameters: str
    forms: list[str]  # Each form is named after the plainest path that runs it. The portable one comes first.
    chip: Chip

    @property
    def arguments(self) -> str:
        return ", ".join(re.findall(r"(\w+)(?:\[\w+\])?(?:,|$)", self.parameters))

    def paths_of(self, form: str) -> list[str]:
        """Return the paths that run this form, as it is the best of their fallbacks."""
        best_forms = {
            path: next(fallback for fallback in self.chip.fallbacks(path) if fallback in self.forms)
            for path in self.chip.variant_names
        }
        return [path for path, best in best_forms.items() if best == form]


def sources(chip: Chip, leakage: Leakage, render: Renderer, context: Mapping[str, Any]) -> dict[str, bytes]:
    """PREFIX_codes.c, which chooses among the forms, its header, and a file for each width of vector.

    The context is that of the KEM's other templates.
    """
    kem, key_sampler, prefix = context["kem"], context["key_sampler"], context["P"]

    def forms(part: str) -> list[str]:
        if part == "add_support" and ADDRESSES_IN_WORK not in leakage.hides:
            return ["portable"]  # Flipping each bit at its secret address beats any vector code.
        if part in _NARROW:
            return ["portable", "avx2"]
        return ["portable", *_BITS]

    functions = [_Function(part, name, text.format(P=prefix), forms(part), chip) for part, name, text in _SIGNATURES]
    order = (2, 1, 0) if key_sampler.big_endian else (0, 1, 2)
    context = {
        **context,
        **_reed_muller_tables(kem),
        "field_tables": _field_tables(kem, by_address=ADDRESSES not in leakage.hides),
        "reciprocals": [2**32 // (kem.parameters.n - i) for i in range(kem.parameters.wr)],
        "candidate_bytes": [byte for lane in range(4) for byte in (*(3 * lane + i for i in order), -1)],
        "functions": functions,
        "intrinsics": _INTRINSICS,
        "scratch_bytes": VECTOR_SCRATCH_BYTES,
    }
    files = {f"{prefix}_codes.{suffix}": render(f"kem/vector/codes.{suffix}.j2", **context) for suffix in "hc"}
    for path, bits in _BITS.items():
        parts = dict.fromkeys(function.part for function in functions if path in function.forms)
        files[f"{prefix}_codes_{path}.c"] = render("kem/vector/path.c.j2", **context, path=path, bits=bits, parts=parts)
    return files


def _reed_muller_tables(kem: HQC) -> dict[str, object]:
    copies, flip = kem.parameters.copies, kem.pke.revision.reed_muller_flip

    def spectrum(plane: int, a: int, nibble: int) -> int:
        signed_ones = sum((nibble >> (j ^ flip % 4) & 1) * (1 - (a & j).bit_count() % 2 * 2) for j in range(4))
        return (signed_ones << plane) - 2 * copies * (plane == a == 0)

    planes = range(copies.bit_length())
    return {
        "first_bytes": [kem.pke.reed_muller.encode(bytes([symbol]))[0] for symbol in range(8)],
        "odd_nibbles": [nibble.bit_count() % 2 * 0xFF for nibble in range(16)],
        "nibble_spectra": [[[spectrum(p, a, nibble) for nibble in range(16)] for a in range(4)] for p in planes],
        "first_nibble": flip // 4,
    }


def _field_tables(kem: HQC, *, by_address: bool) -> list[_Table]:
    """`by_address` gives the tables of OptHQC, whose indices are secret."""
    code, k = kem.pke.reed_solomon, kem.parameters.k
    field, n1, t = code.field, code.n1, code.parity_bytes // 2
    nibbles = [nibble << shift for shift in (0, 4) for nibble in range(16)]

    def multiples(factors: Iterable[int], row: Sequence[int]) -> list[list[int]]:
        return [[field.multiply(factor, x) for x in row] for factor in factors]

    *basis, top = multiples((1 << bit for bit in range(8)), nibbles)
    basis.append([-x % 256 for x in top])
    exponents = [*range(2 * t + 1, 3 * t + 1), *range(t + 1)]
    terms = [[field.alpha(-i * exponent) for i in range(n1 - _ROW_BYTES, n1)] for exponent in exponents]
    powers = [[field.alpha(i * (j + 1)) for j in range(2 * t)] for i in range(n1)]
    shared = [
        _Table("BASIS[8][32]", "z^i times the low and then the high nibbles. The last row is negated.", basis),
        _Table(
            "TERMS[2 * T + 1][BYTES]", "What each coefficient that solve leaves is multiplied by, by symbol.", terms
        ),
        _Table("INVERSES[256]", "1 / x, or zero.", [x and field.divide(1, x) for x in range(256)]),
    ]
    if by_address:
        feedback, syndromes = multiples(range(256), code.generator[-2::-1]), [multiples(nibbles, row) for row in powers]
        return [
            *shared,
            _Table("FEEDBACK[256][BYTES * WIDE]", "x times g, from the top down, without the leading term.", feedback),
            _Table("SYNDROMES[N1][32][BYTES * WIDE]", "Those of each low and high nibble of symbol i.", syndromes),
        ]
    parities = [[*code.encode(bytes(i) + b"\x01" + bytes(k - 1 - i))[: 2 * t]] for i in range(k)]
    return [
        *shared,
        _Table("PARITIES[K][BYTES * WIDE]", "The parity of a 1 in message symbol i.", parities),
        _Table("SYNDROMES[N1][BYTES * WIDE]", "Those of a 1 in symbol i.", powers),
    ]
