"""Digests that say what a stored file was made from.

A stored file has the key `made_from`, which maps each section that can be remade on its own to a digest of that
section's inputs. The inputs are behaviour, such as operation counts, machine code and settings. They are never source
text or Python names, so that renaming and rewording leave all data fresh.
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def digest(*inputs: object) -> str:
    """Return the SHA-256 of some values that JSON can hold. The order of a mapping's keys does not count."""
    return sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def recorded_digests(file: Path) -> dict[str, str]:
    """Return the digest of each section of a stored file. A new target has no file yet."""
    if not file.exists():
        return {}
    return dict(json.loads(file.read_text("utf-8")).get("made_from", {}))


def content_of(file: Path) -> dict[str, Any]:
    """Return a stored file without its digests, as an input of the data that is made from it."""
    data: dict[str, Any] = json.loads(file.read_text("utf-8"))
    data.pop("made_from", None)
    return data
