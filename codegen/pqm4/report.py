"""`judge` turns a log into a `Report`. It gives no figure unless every program in the log has passed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from codegen.emit.manifest import Manifest
from codegen.pqm4.banner import Banner, digest
from codegen.pqm4.protocol import lines_of, read_transcript
from codegen.pqm4.schemes import scheme_of
from codegen.pqm4.tables import Figures, frame, summarise
from codegen.run.platforms import PLATFORMS
from codegen.toolchain.compiler import Sources
from hqcpy import CheckFailed, RequestError
from hqcpy.errors import quoted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Report:
    """The figures of a folder under pqm4's programs. A figure that no program gave is left out, or None.

    An operation's figures are cycles, min, max, executions, hashing_percent and stack.

    >>> import tempfile
    >>> from codegen import generate, pqm4
    >>> from explorer import Request
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = generate(Request(n=64), folder)
    ...     report: Report = pqm4.run(folder, programs="speed")
    >>> report.scheme, report.programs, report.frame()["cycles"].tolist() == [report.cycles["mul"]]
    ('mul-64', ('speed',), True)
    """

    scheme: str  # This is a name such as hqc-1-v5.1 or mul-17669.
    kind: str  # The figures are "modelled", "measured" or "emulated". Emulated ones include no cycles.
    platform: str
    compiler: str | None
    programs: tuple[str, ...]  # These programs ran, and so they passed.
    operations: dict[str, Figures]
    ram: int | None  # This counts the bytes of both workspace and stack.
    flash: int | None
    manifest: Manifest
    log: str = field(repr=False)

    @property
    def cycles(self) -> dict[str, int]:
        """The mean cycles of each operation."""
        return {name: int(figures["cycles"]) for name, figures in self.operations.items() if "cycles" in figures}

    def frame(self) -> pd.DataFrame:
        """Return the figures as a table with the same columns as that of `read_results`."""
        shared: dict[str, object] = {"scheme": self.scheme, "implementation": self.manifest.target}
        shared["flash"] = self.flash
        rows = [{**shared, "operation": name, **figures} for name, figures in self.operations.items()]
        return frame(rows, kind=self.kind, platform=self.platform, compiler=self.compiler)


def judge(log: str, manifest: Manifest, sources: Callable[[], Sources], board: str | None = None) -> Report:
    """Check a log and return its figures.

    A log with a banner must come from an image of these `sources`, which are read only then. A log without one is
    taken for pqm4's own, from the given `board`.
    """
    scheme = scheme_of(manifest)
    transcript = read_transcript(lines_of(log), scheme)
    banner = _common_banner(transcript.banners, sources, board)
    platform = banner.platform if banner else board
    if not platform:
        raise RequestError("the log does not say where it ran: name the board with --board, or mps2-an386 for QEMU")

    if platform in PLATFORMS:
        kind = PLATFORMS[platform].kind
        has_cycles = PLATFORMS[platform].has_cycles
    else:  # pqm4 runs on more boards than our harness does.
        kind = "measured"
        has_cycles = True
    operations = {name: summarise(transcript.figures[name], has_cycles=has_cycles) for name in scheme.labels}

    stacks = [int(figures["stack"]) for figures in operations.values() if "stack" in figures]
    ram = max(stacks, default=None)
    if banner and ram is not None:
        ram += manifest.work_bytes  # Our harness has a static workspace. Under pqm4 it is part of the stack.
    return Report(
        scheme=scheme.name,
        kind=kind,
        platform=platform,
        compiler=banner.compiler if banner else None,
        programs=tuple(dict.fromkeys(transcript.programs)),
        operations=operations,
        ram=ram,
        flash=banner.flash if banner else None,
        manifest=manifest,
        log=log,
    )


def _common_banner(banners: list[Banner | None], sources: Callable[[], Sources], board: str | None) -> Banner | None:
    """Return the first banner, after checking that all agree with it, with the sources and with the board."""
    origins = {banner._replace(programs=()) if banner else None for banner in banners}
    if len(origins) > 1:
        raise CheckFailed("the log mixes runs that differ in their platform, compiler or code")
    banner = banners[0]
    if banner is None:
        return None
    if banner.digest != digest(sources()):
        raise CheckFailed("the log is from an image of other code than the folder now holds")
    if board and board != banner.platform:
        raise RequestError(f"the log is from {banner.platform}, not from {quoted(board)}")
    return banner
