"""manifest.json: what a generated folder says of itself."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from codegen.targets import TARGETS
from explorer.model.problem import MAX_N
from explorer.planning.request import LEAKAGE_CLASSES
from hqcpy import HQC
from hqcpy.errors import RequestError, quoted, require_int
from hqcpy.files import read_text
from hqcpy.parameters import SECURITY_BITS
from hqcpy.revisions import REVISIONS

NAME = "manifest.json"
FORMAT = 1
MAX_WORK_BYTES = 16 << 20

_READABLE: dict[str, list[object]] = {
    "format": [FORMAT],
    "kind": ["mul", "kem"],
    "target": [*TARGETS],
    "leakage": [*LEAKAGE_CLASSES],
}
_READABLE_OF_KEMS: dict[str, list[object]] = {"level": [*SECURITY_BITS], "revision": [*REVISIONS]}
_KEYWORDS = """auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while"""
_HEADERS = """assert ctype errno features limits locale math signal stdarg stdbool stddef stdint stdio stdlib string
    strings time"""


def check_prefix(prefix: str) -> str:
    if not isinstance(prefix, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", prefix):
        raise RequestError(
            f"the prefix {quoted(prefix)} is no C name: use a letter, then up to 39 letters, digits or _"
        )
    if prefix in _KEYWORDS.split():
        raise RequestError(f"the prefix {prefix!r} is no C name but a keyword")
    if prefix.lower() in _HEADERS.split():
        raise RequestError(f"the prefix {prefix!r} would hide the standard header <{prefix.lower()}.h>")
    return prefix


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT
    version: str = ""
    command: str = ""
    kind: str = "mul"
    target: str
    prefix: str
    leakage: str
    plan: str | dict[str, str] = ""  # of a KEM, by operation
    work_bytes: int
    n: int
    weight: int | None = None
    level: int | None = None
    revision: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # SHA-256 of each, to tell ours from the user's

    def to_json(self) -> bytes:
        absent = ("weight",) if self.kind == "kem" else ("level", "revision")
        return (
            json.dumps({key: value for key, value in asdict(self).items() if key not in absent}, indent=2) + "\n"
        ).encode()

    @classmethod
    def read(cls, folder: Path, *, only_known_keys: bool = False) -> Manifest:
        path = folder / NAME
        if not path.is_file():
            raise RequestError(f"{folder} is no generated folder: there is no {path}")
        try:
            manifest = cls._checked(data := json.loads(read_text(path, 1 << 20)))
            if only_known_keys and (added := data.keys() - vars(manifest).keys()):
                raise RequestError(f"the key {quoted(min(added))} was added")
            return manifest
        except (ValueError, RecursionError) as error:
            raise RequestError(f"{path}: {error}") from None

    @classmethod
    def _checked(cls, data: object) -> Manifest:
        if not isinstance(data, dict):
            raise RequestError("expected a JSON object")
        if missing := [
            key for key in ("format", "kind", "target", "prefix", "leakage", "work_bytes", "n") if key not in data
        ]:
            raise RequestError(f"the key {missing[0]!r} is missing")
        is_kem = data["kind"] == "kem"
        for key, values in (_READABLE | (_READABLE_OF_KEMS if is_kem else {})).items():
            if data.get(key) not in values:
                listed = " or ".join(map(json.dumps, values))
                raise RequestError(f"{key} is {quoted(data.get(key))}, and this version reads {listed}")
        for key, kind in {"version": str, "command": str, "plan": dict if is_kem else str, "files": dict}.items():
            if not isinstance(data.get(key, kind()), kind):
                raise RequestError(f"{key} cannot be {quoted(data[key])}")
        check_prefix(data["prefix"])
        require_int("n", data["n"], 1, MAX_N)
        if data.get("weight") is not None:
            require_int("weight", data["weight"], 1, data["n"])
        if is_kem and data["n"] != (n := HQC(data["level"], data["revision"]).parameters.n):
            raise RequestError(f"n is {data['n']}, but level {data['level']} has {n}")
        require_int("work_bytes", data["work_bytes"], 0, MAX_WORK_BYTES)
        return cls(**{key: value for key, value in data.items() if key in cls.__dataclass_fields__})
