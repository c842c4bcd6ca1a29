"""Remake explorer/data/prices-TARGET.json: python -m benchmarks.fit_prices [--sparse] [TARGET ...]

Builds a seeded sample of plans, takes each function's own cycles, bytes and stack from the profile, and fits them to
its counts by ridge regression. A rule's own prices are drawn towards the general ones, which serve users' rules.
The sparse rules are fitted apart, so that `--sparse` can remake their prices alone.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import explorer
from benchmarks.training import Case, dense_plans, joint_plans, sparse_plans
from codegen.check import check
from codegen.emit import emit
from codegen.kernels import Listings
from codegen.toolchain import Compiler
from explorer import Plan, Request
from explorer.lower import lower
from explorer.prices import METRICS, Prices, groups, stored_prices
from explorer.program.code import SORT, Invoke, walk
from explorer.program.counts import KINDS, Counts, count
from explorer.program.stretches import Style
from explorer.targets import TARGETS

# Where the fit starts: the processor's manual, and four bytes an instruction.
BOOK_CYCLES = {"alu": 1, "shift": 0, "multiply": 1, "load": 1, "store": 1, "carry": 1, "turn": 5, "loop": 4, "call": 12}
BOOK_CYCLES |= {"select": 1, "slide": 1, "exchange": 17, "layer": 100}
OTHER_BOOKS = {"rv32": {"shift": 1, "multiply": 5, "select": 3, "slide": 3, "carry": 0.2, "exchange": 13}}
MAIN_LEAVES = {"rv32": "R8"}
NOISE = {"cycles": 0.03, "flash": 0.1, "stack": 0.3}  # the relative error that one sample may be expected to have


class Sample(NamedTuple):
    counts: dict[tuple[str, str], Counts]  # by group; an inline function spans several
    figures: dict[str, float]
    share: float  # of its plan's cycles


@cache
def _listings(target: str) -> Listings:
    return {}


def samples(target: str, case: Case) -> list[Sample]:
    """Of the plan's upper levels, its half products and its procedures; what lies below is only there to finish it."""
    request = Request(n=case.n, weight=case.weight, target=target, plan=case.plan, leakage="cacheless")
    plan = request.given_plan
    assert plan
    measured = check(emit(plan, request, listings=_listings(target)), Compiler())
    found = []
    for part, function in lower(plan).items():
        if not isinstance(part, Plan):
            counts = {groups(part[0].kind, part[1]): count(part[0].routine, part[1])}
        elif part is plan or (not case.weight and (part in plan.children or part.problem.high)):
            counts = _counts(part)
        else:
            continue
        names = [function.name, *["mul", "mul_sparse"] * (part is plan)]  # the root pays for the public entry
        if any(isinstance(call, Invoke) and call.function is SORT for call in walk(function.body)):
            names += ["sort", "order"]
        own = [of for name in names for key, of in measured.profile.items() if key.partition(".")[0] == f"hqc_{name}"]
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


def _beliefs(target: str) -> dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """For each metric the prior prices, and how far a price may be expected to lie from there."""
    book = BOOK_CYCLES | OTHER_BOOKS.get(target, {})
    cycles = np.array([book.get(kind, 8) for kind in KINDS], np.float64)
    stack = np.array([{"entry": 20, "carry": 2, "call": 2}.get(kind, 0.1) for kind in KINDS])
    flash = 3.5 * cycles
    return {"cycles": (cycles, 0.3 + 0.3 * cycles), "flash": (flash, 1.0 + 0.3 * flash), "stack": (0 * stack, stack)}


def fit(data: list[Sample], target: str) -> Prices:
    """A price is the prior, plus a correction for its style, plus one for its rule."""
    general_of = dict(sorted({group for sample in data for group in sample.counts}))
    names = [*general_of, *sorted(set(general_of.values()))]
    tables: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    for metric, row in METRICS.items():
        prior, spread = _beliefs(target)[metric]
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


def fitted(target: str, cases: Iterable[Case]) -> dict[str, NDArray[np.float64]]:
    listed = list(cases)
    with ProcessPoolExecutor() as pool:
        batches = tqdm(pool.map(partial(samples, target), listed), target, len(listed), disable=None)
        return fit([sample for batch in batches for sample in batch], target).tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", default=[name for name, each in TARGETS.items() if not each.paths]
    )
    parser.add_argument("--sparse", action="store_true", help="keep the prices of the dense rules")
    options, general = parser.parse_args(), {style.value for style in Style}
    for target in options.targets:
        dense = dense_plans(MAIN_LEAVES.get(target, "R16"))
        tables = stored_prices(target).tables if options.sparse else fitted(target, dense)
        sparse = fitted(target, joint_plans()) | fitted(target, sparse_plans())
        tables |= {group: table for group, table in sparse.items() if group not in general}
        path = Path(explorer.__file__).parent / "data" / f"prices-{target}.json"
        path.write_bytes(Prices(tables).to_json().encode())


if __name__ == "__main__":
    main()
