"""Writing a KEM into a pqm4 checkout, as the folders of one scheme."""

from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from codegen.backend.render import render
from codegen.emit.folder import Folder, read_folder
from codegen.emit.output import claim, write
from codegen.pqm4.firmware import sponge_wraps
from codegen.pqm4.schemes import scheme_name
from codegen.run.platforms import KIB
from codegen.run.tools import scratch_folder
from codegen.tuning.kem import generate_kem
from explorer import Request
from hqcpy import HQC, RequestError

COMMIT = "cc2c1b992b602d285bd15991a566d5f17b34c1fa"
"""Of pqm4: the one that the folders were tried in."""

_LEAN_KIB = {1: 8, 3: 13, 5: 19}  # of m4fstack, by level


def export_scheme(
    checkout: str | Path,
    *,
    level: int | str,
    revision: str = "v5.1",
    leakage: str = "strict",
    max_ram: int | str | None = None,
    cc: str | None = None,
    cflags: str = "",
) -> Path:
    """Write m4fspeed, m4fstack and the portable ref into a pqm4 checkout, and return the scheme's folder.

    `max_ram` bounds m4fstack. No folder is written unless all three pass their checks and none would harm a file.
    """
    root, kem = Path(checkout), HQC(level, revision)
    assert kem.level
    if missing := [name for name in ("crypto_kem", "mk", "interface.py") if not (root / name).exists()]:
        raise RequestError(f"{root} is no pqm4 checkout: it has no {missing[0]}")
    request = partial(Request, level=level, revision=revision, leakage=leakage)
    requests = {
        "m4fstack": request(target="m4f", max_ram=KIB * _LEAN_KIB[kem.level] if max_ram is None else max_ram),
        "m4fspeed": request(target="m4f"),
        "ref": request(target="c"),
    }
    leakage, ram = requests["m4fstack"].leakage, requests["m4fstack"].limits.ram
    command = f"hqc export pqm4 . --level {kem.level} --revision {kem.revision} --leakage {leakage} --max-ram {ram}"
    scheme = Path("crypto_kem", scheme_name(kem, leakage))
    for name in requests:
        claim(root / scheme / name, ["api.h", "api.c"])  # the likely refusals come before the slow work
    folders = {
        root / scheme / name: _with_interface(_generated(each, cc, cflags), kem, scheme / name, command)
        for name, each in requests.items()
    }
    for out, folder in folders.items():
        claim(out, folder.sources)
    for out, folder in folders.items():
        write(folder, out)
    return root / scheme


def _generated(request: Request, cc: str | None, cflags: str) -> Folder:
    with scratch_folder() as scratch:
        generate_kem(request, scratch, cc=cc, cflags=cflags)
        return read_folder(scratch)


def _with_interface(folder: Folder, kem: HQC, path: Path, command: str) -> Folder:
    """pqm4's size figure counts all that is in a folder, so the self-test stays out."""
    prefix = folder.manifest.prefix
    context = vars(folder.manifest) | {"kem": kem, "commit": COMMIT, "command": command}
    context |= {"path": path.as_posix(), "wraps": sponge_wraps(prefix)}
    sources = {name: data for name, data in folder.sources.items() if name != f"{prefix}_selftest.c"}
    sources |= {
        name: render(f"pqm4/scheme/{name}.j2", **context) for name in ("api.h", "api.c", "config.mk", "LICENSE")
    }
    clock = {"clock": "hal_get_time", "clock_header": "hal.h", "keccak_header": f"{prefix}_keccak.h"}
    sources["timed_sponge.inc"] = render("pqm4/timed_sponge.c.j2", prefix=prefix, **clock)
    digests = {name: sha256(data).hexdigest() for name, data in sources.items()}
    return Folder(replace(folder.manifest, command=command, files=digests), sources)
