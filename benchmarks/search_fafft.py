"""Remake explorer/data/fafft.json: python -m benchmarks.search_fafft

Any gamma of degree 32 gives a modulus for the transform. Those of the form beta(16) + GF(2^16) give layer constants
with small upper halves, and so shorter XOR programs. A quick search ranks a seeded sample of them by the instructions
that a transform of 12 layers would run; a thorough one then finds the programs of the winner.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import explorer
from explorer.rules.fafft.points import Points
from explorer.rules.fafft.stored import to_json
from explorer.rules.fafft.tower import beta
from explorer.xor.program import XorProgram
from explorer.xor.search import search

CANDIDATES, QUICK, THOROUGH = 64, 2, 500
REGISTERS = 14
RUNS = {f"layer {depth}": 3 for depth in range(12)} | {"encode": 2, "decode": 2}  # for each two blocks; encode is half


def instructions(points: Points) -> int:
    matrices = points.matrices()
    return sum(runs * search(*matrices[name], REGISTERS, QUICK).instructions for name, runs in RUNS.items())


def main() -> None:
    sample = [Points(beta(16) ^ low) for low in random.Random(1).sample(range(1 << 16), CANDIDATES)]
    with ThreadPoolExecutor() as pool:
        _, gamma = min(zip(pool.map(instructions, sample), (points.gamma for points in sample)))
        points = Points(gamma)
        found = pool.map(partial(search, registers=REGISTERS, effort=THOROUGH), *zip(*points.matrices().values()))
        programs: dict[str, XorProgram] = dict(zip(points.matrices(), found))
    print(f"modulus {points.modulus:#x}", *(f"{name}: {p.instructions}" for name, p in programs.items()), sep="\n")
    (Path(explorer.__file__).parent / "data" / "fafft.json").write_bytes(to_json(points, programs).encode())


if __name__ == "__main__":
    main()
