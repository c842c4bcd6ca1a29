"""The file in which a job keeps its finished tasks.

It is JSON Lines: a header, and then one entry for each result. Entries are only ever added, so an interruption can
harm no more than the line that was being written. A line whose checksum is wrong is passed over.
"""

import codecs
import json
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from hqcpy.errors import RequestError, quoted
from hqcpy.files import read_text, write_atomically

FORMAT = 1
MAX_BYTES = 1 << 30

_HEADER = {"journal": "hqc-toolkit", "format": FORMAT}
_HEADER_LINE = json.dumps(_HEADER) + "\n"


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


class Journal:
    """Results by the digest of their inputs. It reads and writes those of one `version` of the code."""

    def __init__(self, path: Path, version: str) -> None:
        self._path, self._version, self._text = path, version, ""

    def resume(self, keys: Collection[str]) -> dict[str, Any]:
        """Make the file ready for new entries, and give the results that it has for `keys`."""
        lines = self._lines()
        entries = [entry for line in lines if (entry := _entry(line))]
        current = [entry for entry in entries if entry["version"] == self._version]
        found = {entry["key"]: entry["result"] for entry in current if entry["key"] in keys}
        unused = {
            "from another version of the toolkit": len(entries) - len(current),
            "for other inputs": sum(entry["key"] not in keys for entry in current),
            "damaged": len(lines) - len(entries),
        }
        if len(found) < len(keys) and any(unused.values()):
            reasons = ", ".join(f"{count} {why}" for why, count in unused.items() if count)
            logging.getLogger("explorer").warning(
                "%s has %d of the %d results needed. Not used: %s", self._path, len(found), len(keys), reasons
            )
        if len(found) < len(keys):
            self._prepare()
        return found

    def add(self, key: str, result: object) -> None:
        entry = {"key": key, "version": self._version, "result": result}
        self._append(json.dumps(entry | {"check": digest(entry)}, separators=(",", ":")) + "\n")

    def _lines(self) -> list[str]:
        """Those below the header."""
        if self._path.exists() and not self._path.is_file():
            raise RequestError(f"cannot keep results in {self._path}: it is not a plain file")
        self._text = read_text(self._path, MAX_BYTES) if self._path.exists() else ""
        if _HEADER_LINE.startswith(self._text):  # new, or cut short within its header
            return []
        first, *lines = [line for line in self._text.splitlines() if line.strip()] or [""]
        found = _object(first)
        if found.get("journal") != _HEADER["journal"]:
            raise RequestError(f"{self._path} is not a file of kept results; it is left as it is, so choose another")
        if found.get("format") != FORMAT:
            raise RequestError(f"{self._path} has format {quoted(found.get('format'))}; this version reads {FORMAT}")
        return lines

    def _prepare(self) -> None:
        """End the last line, or the header. Entries are UTF-8, so a file that was saved as UTF-16 is turned back."""
        with self._writing():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(0)
                wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            if wide:
                write_atomically(self._path, self._text.encode())
        if _HEADER_LINE.startswith(self._text):
            self._append(_HEADER_LINE[len(self._text) :])
        elif not self._text.endswith("\n"):
            self._append("\n")

    def _append(self, text: str) -> None:
        with self._writing(), self._path.open("ab") as file:
            file.write(text.encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RequestError(f"cannot keep results in {self._path}: {error.strerror}") from None


def _object(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    return {}


def _entry(line: str) -> dict[str, Any] | None:
    entry = _object(line)
    check = entry.pop("check", None)
    return entry if entry.keys() == {"key", "version", "result"} and check == digest(entry) else None
