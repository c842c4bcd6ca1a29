"""Remake codegen/data/tuned.json, the plans that `generate` uses without a search: python -m benchmarks.retune"""

import json
from pathlib import Path

import codegen
from codegen.tuned import key
from explorer import Request
from explorer.rules import FAMILIES
from explorer.targets import TARGETS


def main() -> None:
    requests = [
        Request(level=level, target=target, family=family)
        for target in TARGETS
        for level in (1, 3, 5)
        for family in (None, *FAMILIES)
    ]
    distinct = {json.dumps(key(request)): request for request in requests}.values()
    plans = [key(request) | {"plan": str(codegen.tune(request, top=6)["plan"].iloc[0])} for request in distinct]
    text = json.dumps({"format": 1, "plans": plans}, indent=1) + "\n"
    (Path(codegen.__file__).parent / "data" / "tuned.json").write_bytes(text.encode())


if __name__ == "__main__":
    main()
