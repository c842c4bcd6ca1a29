"""Writing a generated folder without harm to anything else that is in it."""

import logging
import os
import shutil
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from codegen.emit import manifest
from codegen.emit.folder import Folder
from codegen.toolchain.cache import cache_folder
from hqcpy import RequestError
from hqcpy.files import sibling


def claim(out: Path, names: Iterable[str]) -> list[str]:
    """Refuse if writing `names` would destroy a file that we did not write. Otherwise list the files that are ours."""
    nearest = next(path for path in (out, *out.absolute().parents) if _exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise RequestError(f"cannot write into {out}: {nearest} is not a folder that can be written")
    if nearest != out:
        return []
    present = {path.name: path for path in out.iterdir()}
    try:
        digests = manifest.Manifest.read(out, only_known_keys=True).files
    except RequestError:
        digests = {}
    ours = [name for name, path in present.items() if name in digests and _digest(path) == digests[name]]
    ours += [manifest.NAME] if digests else []
    wanted = {name.lower() for name in (*names, manifest.NAME)}
    for name in present:
        if name not in ours and (name.lower() in wanted or name in digests):
            why = "was changed since it was generated" if name in digests else "is not as hqc generated it"
            raise RequestError(f"{out / name} {why}; move it away, or write elsewhere")
    return ours


def write(folder: Folder, out: Path) -> None:
    """A new folder appears whole. In an existing one, our old files are swapped for the new, or are put back."""
    out = out.resolve()
    files = folder.sources | {manifest.NAME: folder.manifest.to_json()}
    with FileLock(cache_folder("locks") / sha256(bytes(out)).hexdigest()):
        old = claim(out, files)
        out.parent.mkdir(parents=True, exist_ok=True)
        staging = sibling(out / "hqc" if out.is_dir() else out)
        try:
            staging.mkdir()
            for name, data in files.items():
                (staging / name).write_bytes(data)
            if out.is_dir():
                (staging / "old").mkdir()
                moves = [(out / name, staging / "old" / name) for name in reversed(old)]
                _move_all([*moves, *((staging / name, out / name) for name in files)])
            else:
                staging.rename(out)
        except OSError as error:
            raise RequestError(f"cannot write into {out}: {error.strerror}") from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    if gone := sorted(set(old) - files.keys()):
        logging.getLogger("codegen").warning("Removed %s of the kernel that was in %s", " and ".join(gone), out)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """The manifest is the first to go and the last to come, so it never stands beside the wrong files."""
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if _exists(target) and not _exists(source):
                target.rename(source)
        raise


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _digest(path: Path) -> str | None:
    """Line ends do not count, since version control may have changed them."""
    plain = path.is_file() and not path.is_symlink()
    return sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if plain else None
