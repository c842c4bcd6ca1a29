"""Remake this folder from hqcpy: python kat/remake.py"""

import json
from hashlib import sha256
from pathlib import Path

from hqcpy import HQC, REVISIONS, kat_text


def digests(text: str) -> dict[str, str]:
    """The three SHA-256 digests in use: of record 0, of all records, and of the whole file."""
    records = [f"{record}\n" for record in text.split("\n\n")[1:-1]]
    parts = {"single": records[0], "all": "\n".join(records), "file": text}
    return {kind: sha256(part.encode()).hexdigest() for kind, part in parts.items()}


def contents() -> dict[str, str]:
    kems = [HQC(level, revision) for revision in REVISIONS for level in (1, 3, 5)]
    table: dict[str, dict[str, dict[str, str]]] = {}
    for kem in kems:
        table.setdefault(kem.revision, {})[str(kem.level)] = digests(kat_text(kem))
    files = {f"{kem.revision}/level{kem.level}.rsp": kat_text(kem, 1) for kem in kems}
    return files | {"digests.json": json.dumps(table, indent=1) + "\n"}


if __name__ == "__main__":
    for name, content in contents().items():
        path = Path(__file__).parent / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode())
