"""Remake explorer/data/prices-TARGET.json: python -m benchmarks.fit_prices [--sparse] [TARGET ...]

Builds a seeded sample of plans, takes each function's own cycles, bytes and stack from the profile, and fits them to
its counts by ridge regression. A rule's own prices are drawn towards the general ones, which serve users' rules.
The sparse rules are fitted apart, so that `--sparse` can remake their prices alone.
For x86, whole plans are timed on this machine, which needs every path and should be idle.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import explorer
from benchmarks.samples import Sample, built_for_the_host, measured, modelled
from benchmarks.training import Case, dense_plans, joint_plans, leaf_plans, sparse_plans, x86_plans
from explorer.model.program.counts import KINDS, Counts
from explorer.model.program.segments import Style
from explorer.platform.chips import TARGETS
from explorer.pricing.prices import METRICS, Prices, stored_prices

# Where the fit starts: the processor's manual, and four bytes an instruction.
BOOK_CYCLES = {"alu": 1, "shift": 0, "multiply": 1, "load": 1, "store": 1, "carry": 1, "turn": 5, "loop": 4, "call": 12}
BOOK_CYCLES |= {"select": 1, "slide": 1, "exchange": 17, "layer": 100}
OTHER_BOOKS = {"rv32": {"shift": 1, "multiply": 5, "select": 3, "slide": 3, "carry": 0.2, "exchange": 13}}
OTHER_BOOKS["x86"] = {"alu": 0.2, "shift": 0.2, "select": 0.5, "slide": 0.7, "load": 0.03, "store": 0.06, "carry": 0.05}
OTHER_BOOKS["x86"] |= {"multiply": 1.4, "turn": 0.5, "call": 0.5, "entry": 0.5, "exchange": 0.4, "layer": 10}
MAIN_LEAVES = {"rv32": "R8"}
NOISE = {"cycles": 0.03, "flash": 0.1, "stack": 0.3}  # the relative error that one sample may be expected to have


def _beliefs(target: str) -> dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """For each metric the prior prices, and how far a price may be expected to lie from there."""
    book = BOOK_CYCLES | OTHER_BOOKS.get(target, {})
    cycles = np.array([book.get(kind, 8) for kind in KINDS], np.float64)
    stack = np.array([{"entry": 20, "carry": 2, "call": 2}.get(kind, 0.1) for kind in KINDS])
    if target == "x86":  # its times are noisy, and its spills are large
        flash, wide = np.maximum(3.5 * cycles, 5), np.maximum(3 * stack, 1)
        return {"cycles": (cycles, 0.06 * cycles), "flash": (flash, 0.3 * flash), "stack": (0 * stack, wide)}
    flash = 3.5 * cycles
    return {"cycles": (cycles, 0.3 + 0.3 * cycles), "flash": (flash, 1.0 + 0.3 * flash), "stack": (0 * stack, stack)}


def fit(samples: list[Sample], target: str) -> Prices:
    """A price is the prior, plus a correction for its style, plus one for its rule."""
    general_of = dict(sorted({group for sample in samples for group in sample.counts}))
    names = [*general_of, *sorted(set(general_of.values()))]
    tables: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for metric, row in METRICS.items():
        prior, spread = _beliefs(target)[metric]
        data = [sample for sample in samples if metric in sample.figures]
        design = np.zeros((len(data), len(names), len(KINDS)))
        for i, sample in enumerate(data):
            for pair, counts in sample.counts.items():
                design[i, [names.index(name) for name in pair]] += counts[row]
        figures = np.array([sample.figures[metric] for sample in data])
        residuals = figures - design[:, : len(general_of)].sum(axis=1) @ prior
        importance = np.array([max(sample.share, 0.3) if metric == "cycles" else 1 for sample in data])
        weights = importance / (NOISE[metric] * np.maximum(figures, 50))
        matrix = (design * spread).reshape(len(data), -1) * weights[:, None]
        solution = np.linalg.solve(matrix.T @ matrix + np.eye(matrix.shape[1]), matrix.T @ (residuals * weights))
        corrections = dict(zip(names, solution.reshape(len(names), -1) * spread))
        for name in names:
            tables[name].append(prior + corrections[name] + corrections.get(general_of.get(name, ""), 0))
    return Prices({name: np.array(rows) for name, rows in tables.items()})


def _unrolled(sample: Sample) -> Sample:
    """On x86, loops have the same prices however they are unrolled: the noise would hide the difference."""
    counts: dict[tuple[str, str], Counts] = {}
    for (own, general), each in sample.counts.items():
        group = own.replace("looped", "unrolled"), general.replace("looped", "unrolled")
        counts[group] = counts.get(group, 0) + each
    return sample._replace(counts=counts)


def fitted(target: str, cases: Iterable[Case]) -> dict[str, NDArray[np.float64]]:
    listed = list(cases)
    with ProcessPoolExecutor() as pool:
        if target == "x86":
            built = list(tqdm(pool.map(built_for_the_host, listed), target, len(listed), disable=None))
            return fit(list(map(_unrolled, measured(built))), target).tables
        batches = tqdm(pool.map(partial(modelled, target), listed), target, len(listed), disable=None)
        return fit([sample for batch in batches for sample in batch], target).tables


def radix8_tables(target: str) -> dict[str, NDArray[np.float64]]:
    """With few registers `R8` spills so much that it would bend the other prices, so it is fitted apart."""
    tables = fitted(target, leaf_plans("R8", random.Random(1)))
    return {group: table for group, table in tables.items() if group.endswith(" R8")}


def dense_tables(target: str) -> dict[str, NDArray[np.float64]]:
    main = MAIN_LEAVES.get(target, "R16")
    return fitted(target, dense_plans(main)) | ({} if main == "R8" else radix8_tables(target))


def tables_of(target: str, *, sparse_alone: bool) -> dict[str, NDArray[np.float64]]:
    if target == "x86":
        tables = fitted(target, x86_plans())
        return tables | {name.replace("unrolled", "looped"): table for name, table in tables.items()}
    general = {style.value for style in Style}
    tables = stored_prices(target).tables if sparse_alone else dense_tables(target)
    sparse = fitted(target, joint_plans()) | fitted(target, sparse_plans())
    return tables | {group: table for group, table in sparse.items() if group not in general}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", default=list(TARGETS))
    parser.add_argument("--sparse", action="store_true", help="keep the prices of the dense rules")
    options = parser.parse_args()
    for target in options.targets:
        tables = tables_of(target, sparse_alone=options.sparse)
        path = Path(explorer.__file__).parent / "data" / f"prices-{target}.json"
        path.write_bytes(Prices(tables).to_json().encode())


if __name__ == "__main__":
    main()
