"""What is particular to a product: its entry, the operands that it is tried on, and the right answers."""

import random
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, cycle, islice

from codegen.check.checker import Checker
from codegen.emit.manifest import Manifest
from codegen.run.calls import Buffer
from explorer import Request
from explorer.model.problem import WORD_BITS, WORD_BYTES, WORD_MASK, Problem
from hqcpy import CheckFailed, RequestError
from hqcpy.ring import multiply

_SHORT = 4096  # up to this n, runs are cheap enough to try every support on both public operands


class ProductSubject:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._words = manifest, Problem.ring(manifest.n).words
        self.entries = {"mul": f"{manifest.prefix}_mul{'_sparse' if manifest.weight else ''}"}
        self.main = tuple(self.entries)
        self.sizes = {"WORDS": self._words, "WEIGHT": manifest.weight or 0}

    def predicted_cycles(self) -> int:
        """A plan that is not ours is allowed as much as our slowest."""
        m = self._manifest
        try:
            request = Request(n=m.n, target=m.target, chip=m.chip, plan=str(m.plan), weight=m.weight, leakage=m.leakage)
        except RequestError:
            request = Request(n=m.n, target=m.target, chip=m.chip, plan="BIT")
        return request.candidates()[0].prediction.cycles

    def examine(self, checker: Checker) -> None:
        n, size = self._manifest.n, WORD_BYTES * self._words
        for case, a, b, secret in self._cases():
            c, label = checker.junk(size), "support" if self._manifest.weight else "b"
            operands = {"a": Buffer(a.to_bytes(size, "little")), label: Buffer(secret, [range(len(secret))])}
            stale = [range(self._manifest.work_bytes)]  # an earlier call may have left secrets there
            work = replace(checker.workspace(), secret=stale)
            checker.call("mul", {"c": Buffer(c, [range(size)]), **operands, "work": work}, public=a)
            if wrong := int.from_bytes(c, "little") ^ multiply(a, b, n):
                first = (wrong & -wrong).bit_length() - 1
                raise CheckFailed(f"{self.entries['mul']} gives a wrong product for {case}, from bit {first}")

    def _cases(self) -> Iterator[tuple[str, int, int, bytes]]:
        """A name, a, b, and b as it is passed."""
        n, weight, rng = self._manifest.n, self._manifest.weight, random.Random(self._manifest.n)
        if weight:
            for case, a, support in sparse_operands(n, weight, rng):
                yield case, a, sum(1 << position for position in support), struct.pack(f"<{weight}I", *support)
        else:
            for case, a, b in dense_operands(n, rng):
                yield case, a, b, b.to_bytes(WORD_BYTES * self._words, "little")


def dense_operands(n: int, rng: random.Random) -> Iterator[tuple[str, int, int]]:
    """All-ones operands drive the radix-16 digits to their peaks, which random ones almost never do.

    Equal blocks cancel in Karatsuba's sums, though. With ones in a random half of the words, each word product
    meets its peak in one run of four, so short kernels, in which each runs only once, get many such runs.
    """
    ones, public = (1 << n) - 1, rng.getrandbits(n)

    def patchy() -> int:
        return sum(rng.getrandbits(1) * WORD_MASK << bit for bit in range(0, n, WORD_BITS)) & ones

    yield "random operands", public, rng.getrandbits(n)
    yield "a random operand times zero", public, 0
    yield "a random operand times x^(n-1) + 1", public, 1 << n - 1 | 1
    yield "all-ones operands", ones, ones
    yield "all ones times a random operand", ones, rng.getrandbits(n)
    for _ in range(min(48, 1 + 16384 // n)):
        yield "operands of all-ones and zero words", patchy(), patchy()
    yield "x^(n-1) squared", 1 << n - 1, 1 << n - 1


def sparse_operands(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, int, list[int]]]:
    """All ones stay the same under rotation, so every support meets the random operand."""
    public, ones = ("a random operand", rng.getrandbits(n)), ("all ones", (1 << n) - 1)
    supports = list(_supports(n, weight, rng))
    pairs = [(public, support) for support in supports]
    pairs += [(ones, support) for support in (supports if n <= _SHORT else supports[:1])]
    for (operand, a), (case, support) in pairs:
        yield f"{operand} times a support {case}", a, support


def _supports(n: int, weight: int, rng: random.Random) -> Iterator[tuple[str, list[int]]]:
    """Gaps are at their extremes in a bunch. Rotations by whole words change stage at the points of a grid."""

    def near(steps: list[int]) -> list[int]:
        points = (rng.randrange(0, n, step) for step in islice(cycle(steps), 4 * weight))
        wanted = ((point + rng.choice((-1, 0, 0, 1))) % n for point in points)
        return list(dict.fromkeys(chain(wanted, rng.sample(range(n), weight))))[:weight]

    grids = [WORD_BITS * ((1 << k) - less) for k in range(1, max(2, (n // WORD_BITS).bit_length())) for less in (1, 0)]
    yield "drawn at random", rng.sample(range(n), weight)
    yield "bunched at the bottom", list(range(weight))
    yield "bunched at the top", list(range(n - 1, n - 1 - weight, -1))
    yield "spread evenly from 0 to n - 1", [i * (n - 1) // max(1, weight - 1) for i in range(weight)]
    yield "spread evenly between the ends", [(2 * i + 1) * n // (2 * weight) for i in range(weight)]
    yield "on and next to grid points", near(grids)
    for step in grids if n <= _SHORT else ():
        yield f"on and next to multiples of {step}", near([step])
