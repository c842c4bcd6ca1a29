"""Remake explorer/data/fafft.json: python -m benchmarks.search_fafft

Any gamma of degree 32 gives a modulus for the transform. Those of the form beta(16) + GF(2^16) give layer constants
with small upper halves, and so shorter XOR programs. A quick search ranks a seeded sample of them by the instructions
that a transform of 12 layers would run; a thorough one then finds the programs of the winner.
"""

import random
from concurrent.futures import ThreadPoolExecutor

from benchmarks.digests import ROOT, digest
from explorer.rules.fafft.points import Points
from explorer.rules.fafft.stored import to_json
from explorer.rules.fafft.tower import beta
from explorer.xor.matrices import Matrix
from explorer.xor.program import XorProgram
from explorer.xor.search import search

FILE = ROOT / "explorer" / "data" / "fafft.json"
SECTION = "programs"

CANDIDATES = 64
QUICK_BEAM_WIDTH = 2
THOROUGH_BEAM_WIDTH = 500
REGISTERS = 14  # The Cortex-M4 has so many besides the stack pointer and the program counter.

# How often each program runs for two blocks of a product. Only half of an operand is encoded, as the rest is zero.
RUNS = {f"layer {depth}": 3 for depth in range(12)} | {"encode": 2, "decode": 2}


def candidates() -> list[Points]:
    return [Points(beta(16) ^ low) for low in random.Random(1).sample(range(1 << 16), CANDIDATES)]


def instructions(points: Points) -> int:
    """Return how many instructions the XOR programs of a quick search would run for two blocks."""
    matrices = points.matrices()
    return sum(runs * search(*matrices[name], REGISTERS, QUICK_BEAM_WIDTH).instructions for name, runs in RUNS.items())


def made_from() -> str:
    """Return the digest of the settings, the candidates, the first one's matrices, and a quick search on one."""
    sample = candidates()
    matrices = sample[0].matrices()
    probe = search(*matrices["layer 0"], REGISTERS, QUICK_BEAM_WIDTH)
    return digest(
        [QUICK_BEAM_WIDTH, THOROUGH_BEAM_WIDTH, REGISTERS, RUNS],
        [points.gamma for points in sample],
        matrices,
        [probe.instructions, [(walk.columns, walk.steps) for walk in probe.walks]],
    )


def _thorough_program(matrix_and_width: tuple[Matrix, int]) -> XorProgram:
    return search(*matrix_and_width, REGISTERS, THOROUGH_BEAM_WIDTH)


def remake(jobs: int | None = None) -> None:
    sample = candidates()
    with ThreadPoolExecutor(jobs) as pool:
        _, gamma = min(zip(pool.map(instructions, sample), (points.gamma for points in sample)))
        winner = Points(gamma)
        matrices = winner.matrices()
        programs = dict(zip(matrices, pool.map(_thorough_program, matrices.values())))
    print(f"modulus {winner.modulus:#x}")
    for name, program in programs.items():
        print(f"{name}: {program.instructions}")
    FILE.write_bytes(to_json(winner, programs, {SECTION: made_from()}).encode())


if __name__ == "__main__":
    remake()
