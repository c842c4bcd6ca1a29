"""Remake the plans that `generate` uses without a search: python -m benchmarks.retune [--target T] [FAMILY ...]"""

import argparse
import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from tqdm import tqdm

import codegen
from benchmarks.rings import BIKE_RINGS, HQC_RINGS
from codegen.tuned import key, stored_entries
from explorer import Request
from explorer.ranking import best
from explorer.rules import FAMILIES
from explorer.targets import TARGETS
from hqcpy import HQC

MAX_FLASH = "96KiB"  # more buys about two percent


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
    predicted = [each.cycles for each in best(request.candidates(), request.limits)[:4]]
    close = sum(cycles < 1.04 * predicted[0] for cycles in predicted)
    row = codegen.tune(request, top=close, jobs=1, progress=False).iloc[0]
    return key(request) | {"cycles": int(row["cycles"]), "plan": str(row["plan"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", default=list(FAMILIES))
    parser.add_argument("--target", action="append", choices=TARGETS, help="keep the plans of the other targets")
    options = parser.parse_args()
    targets = options.target or [name for name, each in TARGETS.items() if not each.paths]
    stale = list(product(options.families, targets))
    cases = [request for family, target in stale for request in requests(family, target)]
    plans = [entry for entry in stored_entries() if (entry["family"], entry["target"]) not in stale]
    with ProcessPoolExecutor() as pool:
        plans += tqdm(pool.map(winner, cases), total=len(cases), disable=None)
    text = json.dumps({"format": 1, "plans": plans}, indent=1) + "\n"
    (Path(codegen.__file__).parent / "data" / "tuned.json").write_bytes(text.encode())


if __name__ == "__main__":
    main()
