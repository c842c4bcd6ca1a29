"""Remake codegen/data/tuned.json, the plans that `generate` uses without a search: python -m benchmarks.retune"""

import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tqdm import tqdm

import codegen
from benchmarks.rings import BIKE_RINGS, HQC_RINGS
from codegen.tuned import key
from explorer import Request, explore
from explorer.rules import FAMILIES
from explorer.targets import TARGETS

MAX_FLASH = "96KiB"  # more buys about two percent


def winner(n: int, target: str, family: str) -> dict[str, object]:
    """Of the plans that are predicted so close to the best that they could win."""
    request = Request(n=n, target=target, family=family, max_flash=MAX_FLASH)
    predicted = explore(request, top=4)["predicted"]
    best = codegen.tune(request, top=int((predicted < 1.04 * predicted.min()).sum()), jobs=1, progress=False).iloc[0]
    return key(request) | {"cycles": int(best["cycles"]), "plan": str(best["plan"])}


def main() -> None:
    cases = [
        (n, target, family) for target in TARGETS for n in (HQC_RINGS | BIKE_RINGS).values() for family in FAMILIES
    ]
    with ProcessPoolExecutor() as pool:
        plans = list(tqdm(pool.map(winner, *zip(*cases)), total=len(cases), disable=None))
    text = json.dumps({"format": 1, "plans": plans}, indent=1) + "\n"
    (Path(codegen.__file__).parent / "data" / "tuned.json").write_bytes(text.encode())


if __name__ == "__main__":
    main()
