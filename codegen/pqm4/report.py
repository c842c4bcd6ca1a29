"""From a log to figures. None leaves this module unless every program in the log has passed."""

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
    """The figures of a folder under pqm4's programs. Those that no program gave are left out, or None."""

    scheme: str  # such as hqc-1-v5.1 or mul-17669
    kind: str  # "modelled", "measured", or "emulated", which has no cycles
    platform: str
    compiler: str | None
    programs: tuple[str, ...]  # those that ran, and so passed
    operations: dict[str, Figures]  # cycles, min, max, executions, hashing_percent and stack
    ram: int | None  # bytes of workspace and stack
    flash: int | None
    manifest: Manifest
    log: str = field(repr=False)

    @property
    def cycles(self) -> dict[str, int]:
        """The mean, by operation."""
        return {name: int(figures["cycles"]) for name, figures in self.operations.items() if "cycles" in figures}

    def frame(self) -> pd.DataFrame:
        """In the shape of `read_results`."""
        shared = {"scheme": self.scheme, "implementation": self.manifest.target}
        rows = [{**shared, "operation": name, "flash": self.flash, **own} for name, own in self.operations.items()]
        return frame(rows, kind=self.kind, platform=self.platform, compiler=self.compiler)


def judge(log: str, manifest: Manifest, sources: Callable[[], Sources], board: str | None = None) -> Report:
    """A log with a banner must be of these sources. One without is pqm4's, from `board`, with work on the stack."""
    subject = scheme_of(manifest)
    transcript = read_transcript(lines_of(log), subject)
    banner = _common_banner(transcript.banners, sources, board)
    if not (platform := banner.platform if banner else board):
        raise RequestError("the log does not say where it ran: name the board with --board, or mps2-an386 for QEMU")
    kind = PLATFORMS[platform].kind if platform in PLATFORMS else "measured"
    operations = {name: summarise(transcript.figures[name], kind) for name in subject.labels}
    stacks = [int(figures["stack"]) for figures in operations.values() if "stack" in figures]
    return Report(
        scheme=subject.scheme,
        kind=kind,
        platform=platform,
        compiler=banner.compiler if banner else None,
        programs=tuple(dict.fromkeys(transcript.programs)),
        operations=operations,
        ram=max(stacks) + manifest.work_bytes * bool(banner) if stacks else None,
        flash=banner.flash if banner else None,
        manifest=manifest,
        log=log,
    )


def _common_banner(banners: list[Banner | None], sources: Callable[[], Sources], board: str | None) -> Banner | None:
    if len({banner and banner._replace(programs=()) for banner in banners}) > 1:
        raise CheckFailed("the log mixes runs that differ in their platform, compiler or code")
    if banner := banners[0]:
        if banner.digest != digest(sources()):
            raise CheckFailed("the log is from an image of other code than the folder now holds")
        if board and board != banner.platform:
            raise RequestError(f"the log is from {banner.platform}, not from {quoted(board)}")
    return banner
