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
    """Return a short hash of any value that JSON can hold."""
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


class Journal:
    """A file of results, keyed by the digest of their inputs. Only those of one `version` of the code are used."""

    def __init__(self, path: Path, version: str) -> None:
        self._path = path
        self._version = version
        self._text = ""

    def resume(self, keys: Collection[str]) -> dict[str, Any]:
        """Make the file ready for new entries, and return the results that it has for `keys`."""
        lines = self._read_entry_lines()
        entries = [entry for entry in map(_parse_entry, lines) if entry is not None]
        current = [entry for entry in entries if entry["version"] == self._version]
        found = {entry["key"]: entry["result"] for entry in current if entry["key"] in keys}
        if len(found) == len(keys):
            return found
        unused = {
            "from another version of the toolkit": len(entries) - len(current),
            "for other inputs": len([entry for entry in current if entry["key"] not in keys]),
            "damaged": len(lines) - len(entries),
        }
        if any(unused.values()):
            reasons = ", ".join(f"{count} {why}" for why, count in unused.items() if count)
            logging.getLogger("explorer").warning(
                "%s has %d of the %d results needed. Not used: %s", self._path, len(found), len(keys), reasons
            )
        self._prepare_to_append()
        return found

    def add(self, key: str, result: object) -> None:
        """Append a result, with its checksum. `resume` must have been called first."""
        entry = {"key": key, "version": self._version, "result": result}
        self._append(json.dumps(entry | {"check": digest(entry)}, separators=(",", ":")) + "\n")

    def _read_entry_lines(self) -> list[str]:
        """Read the file, check its header, and return the lines below that are not blank."""
        if self._path.exists() and not self._path.is_file():
            raise RequestError(f"cannot keep results in {self._path}: it is not a plain file")
        self._text = read_text(self._path, MAX_BYTES) if self._path.exists() else ""
        if _HEADER_LINE.startswith(self._text):  # The file is new, or ends within its header.
            return []
        lines = [line for line in self._text.splitlines() if line.strip()]
        header = _parse_object(lines[0]) if lines else {}
        if header.get("journal") != _HEADER["journal"]:
            raise RequestError(f"{self._path} is not a file of kept results; it is left as it is, so choose another")
        if header.get("format") != FORMAT:
            raise RequestError(f"{self._path} has format {quoted(header.get('format'))}; this version reads {FORMAT}")
        return lines[1:]

    def _prepare_to_append(self) -> None:
        """Create the file if need be, and complete its header or end its last line."""
        with self._writing():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(0)
                is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # New entries are UTF-8, so a file that an editor has saved as UTF-16 is converted back.
            if is_utf16:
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
        """Turn an `OSError` in the block into a `RequestError` that names the file."""
        try:
            yield
        except OSError as error:
            raise RequestError(f"cannot keep results in {self._path}: {error.strerror}") from None


def _parse_object(line: str) -> dict[str, Any]:
    """Return the JSON object on a line, or an empty one if the line holds anything else."""
    with suppress(ValueError, RecursionError):
        value = json.loads(line)
        if isinstance(value, dict):
            return value
    return {}


def _parse_entry(line: str) -> dict[str, Any] | None:
    """Return the entry on a line, or None if it is damaged."""
    entry = _parse_object(line)
    checksum = entry.pop("check", None)
    if entry.keys() == {"key", "version", "result"} and checksum == digest(entry):
        return entry
    return None
