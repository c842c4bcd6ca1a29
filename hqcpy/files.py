"""Reading text as people save it, and writing it so that no reader ever sees half of it."""

import codecs
import secrets
from pathlib import Path

from hqcpy.errors import RequestError


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a file in UTF-8, or in UTF-16 with a BOM. Stray bytes of another encoding become U+FFFD."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise RequestError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def sibling(path: Path) -> Path:
    """Return an unused name beside `path`, from which a rename to `path` is atomic."""
    return path.with_name(f".{path.name[:64]}.{secrets.token_hex(6)}.part")


def write_atomically(path: Path, data: bytes) -> None:
    part = sibling(path)
    try:
        part.write_bytes(data)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
