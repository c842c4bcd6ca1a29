"""Remake explorer/data/prices-TARGET.json: python -m benchmarks.fit_prices [TARGET ...]

Builds a seeded sample of plans, takes each function's own cycles, bytes and stack from the profile, and fits them to
its counts by ridge regression. A rule's own prices are drawn towards the general ones, which serve users' rules.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import explorer
from codegen.check import check
from codegen.emit import emit
from codegen.kernels import Listings
from codegen.toolchain import Compiler
from explorer import Plan, Request
from explorer.lower import lower
from explorer.plan import MAX_INLINE_WORDS
from explorer.prices import METRICS, Prices, groups
from explorer.program.counts import KINDS, Counts, count
from explorer.program.stretches import Style
from explorer.targets import TARGETS

BLOCKS = {"KA2": 2, "KA3": 3, "KA5": 5, "TC3": 3, "TC4": 4, "SB": 2}
KERNELS = {2: "KA2", 3: "KA3", 4: "KA2", 5: "KA5", 6: "KA2", 7: "KA2", 8: "KA2"}
TRANSFORMS = [
    (20, "FAFFT[STYLE]"),
    (40, "CRT[STYLE](HALF[STYLE])"),
    (45, "CRT[STYLE,piece=4](HALF[STYLE,cut=20](*,HALF[STYLE,cut=4]))"),
    (120, "FAFFT[STYLE,fuse=8]"),
    (230, "FAFFT[STYLE,piece=4]"),
    (300, "CRT[STYLE](HALF[STYLE,cut=66](*,HALF[STYLE,cut=16]))"),
    (600, "CRT[STYLE,fuse=2]"),
    (900, "FAFFT[STYLE,piece=4]"),
    (1200, "CRT[STYLE]"),
    (1500, "FAFFT[STYLE,fuse=3]"),
    (2500, "CRT[STYLE,piece=4]"),
    (3900, "FAFFT[STYLE,fuse=1]"),
    (4000, "FAFFT[STYLE]"),
]
LEAVES = ("R16", "WIN", "BIT")

# Where the fit starts: the processor's manual, and four bytes an instruction.
BOOK_CYCLES = {"alu": 1, "shift": 0, "multiply": 1, "load": 1, "store": 1, "carry": 1, "turn": 5, "loop": 4, "call": 12}
PRIORS = {
    "cycles": np.array([BOOK_CYCLES.get(kind, 8) for kind in KINDS]),
    "flash": np.array([3.5 * BOOK_CYCLES.get(kind, 8) for kind in KINDS]),
    "stack": np.zeros(len(KINDS)),
}
SPREADS = {  # how far a price may be expected to lie from there
    "cycles": 0.3 + 0.3 * PRIORS["cycles"],
    "flash": 1.0 + 0.3 * PRIORS["flash"],
    "stack": np.array([{"entry": 20, "carry": 2, "call": 2}.get(kind, 0.1) for kind in KINDS]),
}
NOISE = {"cycles": 0.03, "flash": 0.1, "stack": 0.3}  # the relative error that one sample may be expected to have


class Sample(NamedTuple):
    counts: dict[tuple[str, str], Counts]  # by group; an inline function spans several
    figures: dict[str, float]
    share: float  # of its plan's cycles


def training_plans() -> Iterator[tuple[int, str]]:
    """Ring lengths and plans. No level of HQC is among them."""
    rng = random.Random(1)

    def ring(words: int) -> int:
        return 32 * words - rng.randrange(32)

    for leaf in LEAVES:
        kernels = " ".join([*(f"{rule}@{words}" for words, rule in KERNELS.items()), f"{leaf}@1"])
        for words in range(1, MAX_INLINE_WORDS + 1):
            tops = [rule for rule, blocks in BLOCKS.items() if blocks <= words and (leaf == "R16" or rule[0] != "T")]
            for top in [leaf, *tops]:
                yield ring(words), f"{top} {kernels}"
            if words > 3:
                yield ring(words), f"KA2({leaf})"
        for style in ("unrolled", "looped"):
            for words in (1, 2, 3, 4, 5, 7, 9, 12, 17, 23, 40, 90):
                yield ring(words), f"{leaf}[{style}]"
    for style in ("unrolled", "looped"):
        for rule, blocks in BLOCKS.items():
            for cut in (1, 2, 3, 4, 5, 6, 8, 11, 15, 22, 33, 50, 90, 200):
                for _ in range(2 if 2 < cut < 10 else 1):
                    words = max(blocks * cut - rng.randrange(blocks + 2), (blocks - 1) * cut + 1)
                    options = f"{style},cut={rng.choice([cut, -(-cut // 2), -(-cut // 5)]) if rule == 'SB' else cut}"
                    yield ring(words), f"{rule}[{options}](*) KA2[{style}]@25-999 R16[looped]@1-24"
        for words, text in TRANSFORMS:
            yield ring(words), text.replace("STYLE", style) + " KA2@25-999 R16[looped]@1-24"


@cache
def _listings(target: str) -> Listings:
    return {}


def samples(target: str, case: tuple[int, str]) -> list[Sample]:
    """Of the plan's upper levels, its half products and its procedures; what lies below is only there to finish it."""
    request = Request(n=case[0], target=target, plan=case[1])
    plan = request.given_plan
    assert plan
    measured = check(emit(plan, request, listings=_listings(target)), Compiler())
    found = []
    for part, function in lower(plan).items():
        if not isinstance(part, Plan):
            counts = {groups(part[0].kind, part[1]): count(part[0].routine, part[1])}
        elif part is plan or part in plan.children or part.problem.high:
            counts = _counts(part)
        else:
            continue
        names = [f"hqc_{function.name}", *["hqc_mul"] * (part is plan)]  # the root pays for the public entry
        own = [figures for name, figures in measured.profile.items() if name.partition(".")[0] in names]
        figures = {metric: float(sum(each[metric] for each in own)) for metric in METRICS}
        share = figures["cycles"] / measured.cycles["mul"]
        figures["cycles"] /= own[0]["calls"]
        found.append(Sample(counts, figures, share))
    return found


def _counts(node: Plan) -> dict[tuple[str, str], Counts]:
    total = {groups(node.rule.name, node.style): count(node.routine, node.style)}
    for child in node.children if node.style is Style.INLINE else ():
        for group, counts in _counts(child).items():
            total[group] = total.get(group, 0) + node.routine.calls[child.problem] * counts
    return total


def fit(data: list[Sample]) -> Prices:
    """A price is the prior, plus a correction for its style, plus one for its rule."""
    general_of = dict(sorted({group for sample in data for group in sample.counts}))
    names = [*general_of, *sorted(set(general_of.values()))]
    tables: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for metric, row in METRICS.items():
        design = np.zeros((len(data), len(names), len(KINDS)))
        for i, sample in enumerate(data):
            for pair, counts in sample.counts.items():
                design[i, [names.index(name) for name in pair]] += counts[row]
        figures = np.array([sample.figures[metric] for sample in data])
        residuals = figures - design[:, : len(general_of)].sum(axis=1) @ PRIORS[metric]
        importance = np.array([max(sample.share, 0.3) if metric == "cycles" else 1 for sample in data])
        weights = importance / (NOISE[metric] * np.maximum(figures, 50))
        matrix = (design * SPREADS[metric]).reshape(len(data), -1) * weights[:, None]
        solution = np.linalg.solve(matrix.T @ matrix + np.eye(matrix.shape[1]), matrix.T @ (residuals * weights))
        corrections = dict(zip(names, solution.reshape(len(names), -1) * SPREADS[metric]))
        for name in names:
            tables[name].append(PRIORS[metric] + corrections[name] + corrections.get(general_of.get(name, ""), 0))
    return Prices({name: np.array(rows) for name, rows in tables.items()})


def main() -> None:
    cases = list(training_plans())
    for target in sys.argv[1:] or TARGETS:
        with ProcessPoolExecutor() as pool:
            batches = tqdm(pool.map(partial(samples, target), cases), target, len(cases), disable=None)
            prices = fit([sample for batch in batches for sample in batch])
        (Path(explorer.__file__).parent / "data" / f"prices-{target}.json").write_bytes(prices.to_json().encode())


if __name__ == "__main__":
    main()
