"""Remake the plans that `generate` uses without a search: python -m benchmarks.retune [--target T] [FAMILY ...]

For x86, all families are timed on this machine, which needs every path and should be idle.
"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from tqdm import tqdm

import codegen
from benchmarks.rings import BIKE_RINGS, HQC_RINGS
from codegen.tuning.tuned import key, stored_entries
from explorer import Request
from explorer.planning.ranking import best
from explorer.platform.chips import TARGETS
from explorer.rules import FAMILIES
from hqcpy import HQC, REVISIONS
from hqcpy.parameters import SECURITY_BITS

MAX_FLASH = "96KiB"  # more buys about two percent
# On x86, more code than this spills from the cache of instructions. A product with a weight shares that with its KEM.
DENSE_FLASH, FLASH_WITH_A_WEIGHT = {1: "24KiB", 3: "48KiB", 5: "48KiB"}, "24KiB"
_WORTH_OF_RAM = 0.04  # an exponent: on x86, a dense plan must beat a sparse one by more than the noise


def x86_requests() -> Iterator[Request]:
    """A dense plan for each ring, and the best of any family at each weight."""
    for level in SECURITY_BITS:
        sets = [HQC(level, revision).parameters for revision in REVISIONS]
        for weight in (None, *sorted({weight for each in sets for weight in (each.w, each.wr)})):
            flash = FLASH_WITH_A_WEIGHT if weight else DENSE_FLASH[level]
            yield from Request(level=level, weight=weight, target="x86", max_flash=flash).by_path.values()


def requests(family: str, target: str) -> Iterator[Request]:
    if family != "sparse":
        for n in (HQC_RINGS | BIKE_RINGS).values():
            yield Request(n=n, target=target, family=family, max_flash=MAX_FLASH)
        return
    for level, revision, leakage in product((1, 3, 5), ("v5.0", "v5.1"), ("strict", "cacheless")):
        of = HQC(level, revision).parameters
        yield Request(n=of.n, weight=of.w, target=target, family=family, leakage=leakage, max_flash=MAX_FLASH)


def winner(request: Request) -> dict[str, object]:
    """Of the plans that are predicted so close to the best that they could win."""
    most, margin, jobs = (5, 1.25, None) if request.path else (4, 1.04, 1)
    predicted = [each.cycles for each in best(request.candidates(), request.limits)[:most]]
    close = sum(cycles < margin * predicted[0] for cycles in predicted)
    table = codegen.tune(request, top=close, jobs=jobs, progress=False)
    row = table.iloc[
        (table["cycles"] * table["ram"] ** (_WORTH_OF_RAM * bool(request.path and request.weight))).argmin()
    ]
    return {"family": None} | key(request) | {"cycles": int(row["cycles"]), "plan": str(row["plan"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", default=list(FAMILIES))
    parser.add_argument("--target", action="append", choices=TARGETS, help="keep the plans of the other targets")
    options = parser.parse_args()
    targets = options.target or list(TARGETS)
    stale = [(family, target) for family in options.families for target in targets if target != "x86"]
    cases = [request for family, target in stale for request in requests(family, target)]
    plans = [entry for entry in stored_entries() if (entry["family"], entry["target"]) not in stale]
    with ProcessPoolExecutor() as pool:
        plans += tqdm(pool.map(winner, cases), total=len(cases), disable=None)
    if "x86" in targets:  # one race at a time
        plans = [entry for entry in plans if entry["target"] != "x86"]
        plans += map(winner, tqdm(list(x86_requests()), disable=None))
    text = json.dumps({"format": 1, "plans": plans}, indent=1) + "\n"
    (Path(codegen.__file__).parent / "data" / "tuned.json").write_bytes(text.encode())


if __name__ == "__main__":
    main()
