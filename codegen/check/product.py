"""Checks a polynomial product against the reference, on operands that are chosen to find the usual faults.

The operands come from a generator that is seeded with n. The reported cycles are those of the slowest call, so a
change to the operands, or to the order in which they are drawn, can change stored figures.
"""

import random
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

from codegen.check.alignment import ALIGNED, Placement, placed
from codegen.check.checker import Checker, Public
from codegen.emit.manifest import Manifest
from codegen.run.calls import Buffer
from explorer import Request
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK
from explorer.proof.words import wrong_words
from hqcpy import CheckFailed, RequestError

_MAX_CHEAP_N = 4096  # Up to this n, calls are cheap enough to try more supports, each on both public operands.

# The operands of all-ones and zero words add up to about this many bits, so a shorter product gets more of them.
_PATCHY_TOTAL_BITS = 16384
_MAX_PATCHY_CASES = 48

_GRID_DRAWS_PER_POSITION = 4  # Draws near grid points often collide, so more are made than the support needs.


class ProductSubject:
    """The subject of a folder that computes c = a * b, plain or modulo x^n - 1, where a is public and b is secret."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._problem = problem = manifest.problem
        self.entries = {"mul": f"{manifest.prefix}_{manifest.product_function}"}
        self.untimed_entries: dict[str, str] = {}
        self.main = tuple(self.entries)
        self.sizes = {"WORDS": problem.words, "WEIGHT": manifest.weight or 0}
        if manifest.plain:
            self.sizes |= {"SECRET_WORDS": problem.secret_words, "PRODUCT_WORDS": problem.result_words}

    def predicted_cycles(self) -> int:
        """Return the prediction for the folder's plan, or for the slowest built-in plan if that one cannot be read."""
        m = self._manifest
        request_for = partial(Request, n=m.n, plain=m.plain, secret_bits=m.secret_bits, target=m.target, chip=m.chip)
        try:
            request = request_for(plan=str(m.plan), weight=m.weight, leakage=m.leakage)
        except RequestError:
            request = request_for(plan="BIT")
        return request.candidates()[0].prediction.cycles

    def examine(self, checker: Checker) -> None:
        for case in self._cases():
            self._check(checker, *case)

    def examine_untimed(self, checker: Checker, placements: Sequence[Placement], *, in_pairs: bool) -> None:
        """A product takes only words, so the one placement that it can meet is that which aligns them for vectors."""
        if ALIGNED in placements:
            for case in islice(self._cases(), 2 if in_pairs else 1):
                self._check(checker, *case, ALIGNED)

    def _check(
        self, checker: Checker, case: str, a: int, b: int, encoded_b: bytes, placement: Placement | None = None
    ) -> None:
        size = WORD_BYTES * self._problem.result_words
        b_label = "support" if self._manifest.weight else "b"
        c = checker.junk(size)
        # The output and the workspace are secret on entry too, since an earlier call may have left secrets there.
        buffers = {
            "c": Buffer(c, secret=[range(size)]),
            "a": Buffer(a.to_bytes(WORD_BYTES * self._problem.words, "little")),
            b_label: Buffer(encoded_b, secret=[range(len(encoded_b))]),
            "work": replace(checker.workspace(), secret=[range(self._manifest.work_bytes)]),
        }
        if placement:
            buffers = placed(buffers, placement)
        checker.call("mul", buffers, public=Public(a, placement))
        actual, expected = int.from_bytes(c, "little"), self._problem.solution(a, b)
        if wrong_bits := actual ^ expected:
            lowest = (wrong_bits & -wrong_bits).bit_length() - 1
            where = f"from bit {lowest}; {wrong_words(actual, expected)}"
            raise CheckFailed(f"{self.entries['mul']} gives a wrong product for {case}, {where}")
        checker.passed.add("results")

    def _cases(self) -> Iterator[tuple[str, int, int, bytes]]:
        """Yield the name of each case, its operands a and b, and the bytes in which the function takes b."""
        n, weight = self._manifest.n, self._manifest.weight
        rng = random.Random(n)
        if weight:
            for case, a, support in sparse_operands(n, weight, rng):
                b = sum(1 << position for position in support)
                yield case, a, b, struct.pack(f"<{weight}I", *support)
        else:
            for case, a, b in dense_operands(n, rng):
                b = _shortened(b, n, self._manifest.secret_bits or n)
                yield case, a, b, b.to_bytes(WORD_BYTES * self._problem.secret_words, "little")


def _shortened(operand: int, n: int, bits: int) -> int:
    """Return an operand of n bits as one of fewer bits. It keeps its low bits, and its top bit moves down."""
    top_bit = operand >> (n - 1)
    return (operand & ((1 << (bits - 1)) - 1)) | (top_bit << (bits - 1))


def dense_operands(n: int, rng: random.Random) -> Iterator[tuple[str, int, int]]:
    """Yield named pairs of dense operands.

    All-ones words drive the digits of a radix-16 word product to their peaks, which random words almost never do. But
    in an operand of only ones, equal blocks cancel in Karatsuba's sums. So in "patchy" operands each word is all ones
    or zero at random, and every word product meets its peak in one call of four. A short kernel runs each of its word
    products only once, and therefore gets many such calls.
    """
    ones = (1 << n) - 1
    top_bit = 1 << (n - 1)
    public = rng.getrandbits(n)

    def patchy() -> int:
        operand = 0
        for shift in range(0, n, WORD_BITS):
            if rng.getrandbits(1):
                operand |= WORD_MASK << shift
        return operand & ones

    yield "random operands", public, rng.getrandbits(n)
    yield "a random operand times zero", public, 0
    yield "a random operand times x^(n-1) + 1", public, top_bit | 1
    yield "all-ones operands", ones, ones
    yield "all ones times a random operand", ones, rng.getrandbits(n)
    for _ in range(min(_MAX_PATCHY_CASES, 1 + _PATCHY_TOTAL_BITS // n)):
        yield "operands of all-ones and zero words", patchy(), patchy()
    yield "x^(n-1) squared", top_bit, top_bit


def sparse_operands(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, int, list[int]]]:
    """Yield named pairs of a dense operand and a support, which lists the positions of the other operand's ones.

    An operand of only ones looks the same under any rotation, so it is the random operand that meets every support.
    """
    public = rng.getrandbits(n)
    supports = list(_supports(n, weight, rng))
    for case, support in supports:
        yield f"a random operand times a support {case}", public, support
    if n > _MAX_CHEAP_N:
        supports = supports[:1]
    for case, support in supports:
        yield f"all ones times a support {case}", (1 << n) - 1, support


def _supports(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, list[int]]]:
    """Yield named supports. A bunched support has both the smallest and the largest gaps between its positions."""
    yield "drawn at random", rng.sample(range(n), weight)
    yield "bunched at the bottom", list(range(weight))
    yield "bunched at the top", list(range(n - 1, n - 1 - weight, -1))
    yield "spread evenly from 0 to n - 1", [i * (n - 1) // max(1, weight - 1) for i in range(weight)]
    yield "spread evenly between the ends", [(2 * i + 1) * n // (2 * weight) for i in range(weight)]
    steps = _grid_steps(n)
    yield "on and next to grid points", _near_multiples(steps, n, weight, rng)
    if n <= _MAX_CHEAP_N:
        for step in steps:
            yield f"on and next to multiples of {step}", _near_multiples([step], n, weight, rng)


def _grid_steps(n: int) -> list[int]:
    """Return the bits in 2^k - 1 and in 2^k words. A staged rotation changes stage at the multiples of those."""
    steps = []
    for k in range(1, max(2, (n // WORD_BITS).bit_length())):
        steps += [WORD_BITS * (2**k - 1), WORD_BITS * 2**k]
    return steps


def _near_multiples(steps: list[int], n: int, weight: int, rng: random.Random) -> list[int]:
    """Return a support on or next to multiples of the steps. Random positions fill it up, if those are too few."""
    filler = rng.sample(range(n), weight)
    positions = []
    for step in islice(cycle(steps), _GRID_DRAWS_PER_POSITION * weight):
        multiple = rng.randrange(0, n, step)
        positions.append((multiple + rng.choice((-1, 0, 0, 1))) % n)
    distinct = list(dict.fromkeys(positions + filler))
    return distinct[:weight]
