"""Remake explorer/data/prices-TARGET.json: python -m benchmarks.fit_prices [TARGET ...]

Builds a seeded sample of plans, takes each function's own cycles, bytes and stack from the profile, and fits them to
its counts by least squares. A rule's own prices are drawn towards the general ones, which serve users' rules.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import explorer
from codegen.check import check
from codegen.emit import emit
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
LEAVES = ("R16", "WIN", "BIT")
PULL = 0.02  # of a rule's prices towards the general ones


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
            for cut in (1, 2, 3, 4, 5, 6, 8, 11, 15, 22, 33, 50, 80, 140, 300):
                for _ in range(2 if cut < 20 else 1):
                    words = max(blocks * cut - rng.randrange(blocks + 2), (blocks - 1) * cut + 1)
                    options = f"{style},cut={rng.choice([cut, -(-cut // 2), -(-cut // 5)]) if rule == 'SB' else cut}"
                    yield ring(words), f"{rule}[{options}](*) KA2[{style}]@25-999 R16[looped]@1-24"


def samples(target: str, case: tuple[int, str]) -> list[Sample]:
    request = Request(n=case[0], target=target, plan=case[1])
    plan = request.given_plan
    assert plan
    measured = check(emit(plan, request), Compiler())
    found = []
    for node, function in lower(plan).items():
        names = [f"hqc_{function.name}", *["hqc_mul"] * (node is plan)]  # the root pays for the public entry
        parts = [own for name, own in measured.profile.items() if name.partition(".")[0] in names]
        figures = {metric: float(sum(part[metric] for part in parts)) for metric in METRICS}
        share = figures["cycles"] / measured.cycles["mul"]
        figures["cycles"] /= parts[0]["calls"]
        if node is plan or node in plan.children:
            found.append(Sample(_counts(node), figures, share))
    return found


def _counts(node: Plan) -> dict[tuple[str, str], Counts]:
    total = {groups(node.rule, node.style): count(node.routine, node.style)}
    for child in node.children if node.style is Style.INLINE else ():
        for group, counts in _counts(child).items():
            total[group] = total.get(group, 0) + node.routine.calls[child.problem] * counts
    return total


def fit(data: list[Sample]) -> Prices:
    general_of = dict(sorted({group for sample in data for group in sample.counts}))
    names = [*general_of, *sorted(set(general_of.values()))]
    tables: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    uses = Counter(own for sample in data for own, _ in sample.counts)
    for metric, row in METRICS.items():
        design = np.zeros((len(data), len(names), len(KINDS)))
        for i, sample in enumerate(data):
            for pair, counts in sample.counts.items():
                design[i, [names.index(name) for name in pair]] += counts[row]
        figures = np.array([sample.figures[metric] for sample in data])
        # Errors count relative to the figure; those of cycles also by how much of a plan they are.
        weights = (np.array([max(s.share, 0.2) for s in data]) if metric == "cycles" else 1) / np.maximum(figures, 50)
        matrix = design.reshape(len(data), -1) * weights[:, None]
        pulls = np.repeat([PULL if name in uses else PULL / 10 for name in names], len(KINDS))
        penalty = np.diag(pulls * (np.abs(matrix).max(axis=0) + 1e-9))
        solution = np.linalg.lstsq(np.vstack([matrix, penalty]), np.r_[figures * weights, 0 * pulls], rcond=None)[0]
        prices = dict(zip(names, solution.reshape(len(names), -1)))
        for name in names:
            tables[name].append(prices[name] + prices.get(general_of.get(name, ""), 0))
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
