"""Writing known-answer files."""

import os
from pathlib import Path

from hqcpy.errors import RequestError, require_int
from hqcpy.files import write_atomically
from hqcpy.kat.records import MAX_RECORDS, compute, official_seeds
from hqcpy.kem import HQC


def kat_text(kem: HQC, count: int = 100) -> str:
    """Return the text of the .rsp file with the first `count` records. The official files have 100.

    >>> [line.split(" = ")[0] for line in kat_text(HQC(1, "v5.1"), count=1).splitlines() if line]
    ['# HQC-1', 'count', 'seed', 'pk', 'sk', 'ct', 'ss']
    """
    seeds = official_seeds(kem, require_int("count", count, 1, MAX_RECORDS))
    return f"# {kem.name}\n\n" + "".join(f"{compute(kem, number, seed)}\n" for number, seed in enumerate(seeds))


def write_kat(kem: HQC, path: str | Path, count: int = 100) -> Path:
    """Write the file at `path`, or into it if it is a folder. An existing file may only be extended.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_kat(HQC(1, "v5.1"), folder, count=1).name
    'HQC-1_v5.1.rsp'
    """
    data = kat_text(kem, count).encode()
    names_a_folder = str(path).endswith(("/", os.sep))
    path = Path(path)
    if names_a_folder or path.is_dir():
        path /= f"{kem.name}_{kem.revision}.rsp"
    if path.exists() and not _holds_start_of(path, data):
        raise RequestError(f"{path} exists and holds something else; remove it or choose another name")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return path


def _holds_start_of(path: Path, data: bytes) -> bool:
    """Return whether `path` is a file with a prefix of `data`. A longer file is not even read."""
    return path.is_file() and path.stat().st_size <= len(data) and data.startswith(path.read_bytes())
