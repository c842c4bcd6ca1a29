"""A generated folder in memory: its manifest and its sources."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Self

from codegen.emit.manifest import Manifest
from hqcpy.errors import RequestError, quoted

_MAX_SOURCE_BYTES = 64 << 20


@dataclass(frozen=True)
class Folder:
    manifest: Manifest
    sources: dict[str, bytes]

    @classmethod
    def of(cls, manifest: Manifest, sources: dict[str, bytes]) -> Self:
        """Return a folder whose manifest lists the digest of each source."""
        digests = {name: sha256(data).hexdigest() for name, data in sources.items()}
        return cls(replace(manifest, files=digests), sources)


def read_folder(folder: Path) -> Folder:
    """Read the files that the manifest lists, as they now stand, and any header that the user has added."""
    manifest = Manifest.read(folder)
    if missing := [name for name in manifest.files if not (folder / name).is_file()]:
        raise RequestError(f"{folder} lacks {quoted(min(missing))}, which its manifest lists")
    paths = [path for path in folder.glob("[!.]*.[chS]") if path.is_file()]
    if manifest.files:  # A manifest that was written by hand may list none, and then all sources count.
        paths = [path for path in paths if path.name in manifest.files or path.suffix == ".h"]
    if sum(path.stat().st_size for path in paths) > _MAX_SOURCE_BYTES:
        raise RequestError(f"the sources in {folder} are larger than the limit of {_MAX_SOURCE_BYTES:,} bytes")
    return Folder(manifest, {path.name: path.read_bytes() for path in paths})
