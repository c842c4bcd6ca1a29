"""Identifying the code that computed a result. The version number alone would miss an edit in a clone."""

from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from hqcpy.version import VERSION

_SUFFIXES = (".py", ".json", ".j2", ".c", ".h", ".S", ".ld")


@cache
def code_version(packages: tuple[str, ...]) -> str:
    """Return the toolkit's version, with a digest of the sources, templates and data of `packages`."""
    sources = sha256()
    for package in packages:
        root = Path(str(files(package)))
        names = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.suffix in _SUFFIXES]
        for name in sorted(names):
            # Editors leave hidden files behind, and Git may change line ends. Neither changes the code.
            is_hidden = any(part.startswith(".") for part in name.split("/"))
            if not is_hidden:
                sources.update(name.encode() + (root / name).read_bytes().replace(b"\r\n", b"\n"))
    return f"{VERSION}+{sources.hexdigest()[:12]}"
