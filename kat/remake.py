"""Remake the known answers in this folder from hqcpy: python kat/remake.py

The digest `single` in digests.json also says what the folder was made from. Record 0 runs key generation,
encapsulation and decapsulation, so the folder is stale when hqcpy gives another record 0.
"""

import json
from hashlib import sha256
from pathlib import Path

from hqcpy import HQC, REVISIONS, kat_text

FOLDER = Path(__file__).parent
DIGESTS = FOLDER / "digests.json"
LEVELS = (1, 3, 5)


def digests(text: str) -> dict[str, str]:
    """Return the three SHA-256 digests in use: of record 0, of all records, and of the whole file."""
    records = [f"{record}\n" for record in text.split("\n\n")[1:-1]]
    parts = {"single": records[0], "all": "\n".join(records), "file": text}
    return {kind: sha256(part.encode()).hexdigest() for kind, part in parts.items()}


def first_records() -> dict[str, str]:
    """Return the digest of record 0 of each revision and level, as hqcpy computes it now."""
    found = {}
    for revision in REVISIONS:
        for level in LEVELS:
            found[f"{revision} {level}"] = digests(kat_text(HQC(level, revision), 1))["single"]
    return found


def recorded_first_records(file: Path) -> dict[str, str]:
    """Return the same digests as a digests.json has them."""
    found = {}
    for revision, levels in json.loads(file.read_text("utf-8")).items():
        for level, stored in levels.items():
            found[f"{revision} {level}"] = stored["single"]
    return found


def contents() -> dict[str, str]:
    """Return the text of each file, by its path in this folder."""
    files: dict[str, str] = {}
    table: dict[str, dict[str, dict[str, str]]] = {}
    for revision in REVISIONS:
        table[revision] = {}
        for level in LEVELS:
            kem = HQC(level, revision)
            files[f"{revision}/level{level}.rsp"] = kat_text(kem, 1)
            table[revision][str(level)] = digests(kat_text(kem))
    files[DIGESTS.name] = json.dumps(table, indent=1) + "\n"
    return files


def remake() -> None:
    for name, content in contents().items():
        path = FOLDER / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode())


if __name__ == "__main__":
    remake()
