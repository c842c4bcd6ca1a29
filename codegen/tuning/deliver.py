"""Writes a folder that has passed its checks, with the evidence of them in its manifest, and with a README.

The same request must give the same bytes. So nothing here records a date, a path of this machine, or a measured time.
"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from codegen.check.measurement import Measurement
from codegen.emit.folder import Folder
from codegen.emit.manifest import Evidence, Manifest
from codegen.emit.output import write
from codegen.emit.readme import readme_of
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.processor import processor_of
from codegen.tuning.fit import Trial


def deliver(trial: Trial[Any], compiler: Compiler, out: Path) -> Measurement:
    """Write the trial's folder to `out`. Return its figures, with the manifest as it was written."""
    measured = trial.measurement
    command = " ".join([trial.folder.manifest.command, *compiler.command_line_options])
    manifest = replace(trial.folder.manifest, command=command, evidence=_evidence(measured, compiler))
    readme = readme_of(replace(trial.folder, manifest=manifest), _built_sizes(measured))
    written = write(Folder.of(manifest, trial.folder.sources, readme), out)
    return replace(measured, manifest=written)


def _evidence(measured: Measurement, compiler: Compiler) -> Evidence:
    chip = measured.manifest.target_chip
    evidence = Evidence(
        compiler=compiler.description,
        flags=shlex.join(compiler.flags_for(processor_of(chip))),
        core=chip.core,
        checks=_checks(measured),
        image_sha256=measured.image_sha256,
    )
    if measured.paths:
        evidence["paths"] = {name: list(path.leakage_checks) for name, path in measured.paths.items()}
    return evidence


def _checks(measured: Measurement) -> list[str]:
    """Return the names of the checks that a folder has passed, if it was built here and gave these figures."""
    manifest = measured.manifest
    checks = ["results", "memory accesses", "static data", "sizes in the header"]
    if not measured.host:
        checks.append("callee-saved registers")
    if manifest.kind == "kem":
        checks += ["self-test", "workspace wiped"]
    return checks + _leakage_checks(manifest, measured)


def _leakage_checks(manifest: Manifest, measured: Measurement) -> list[str]:
    """Return the checks that follow secrets. A class that hides nothing has no secrets, and so none of these."""
    channels = sorted(manifest.leakage_class.hides - set(measured.unchecked))
    if not channels:
        return []
    if measured.host:  # The host has other tools for each path, and the evidence names them there.
        checks = ["leakage, by the tools that are listed for each path"]
    else:
        checks = [f"leakage through {channel}" for channel in channels]
    if manifest.kind == "kem":
        checks.append("stack and registers wiped")
    return checks


def _built_sizes(measured: Measurement) -> dict[str, int]:
    """Return the sizes of the checked build. Those on the host are left out, since they depend on its paths."""
    if measured.host:
        return {}
    core = measured.manifest.target_chip.core
    return {
        f"Stack, as built for the {core}, without interrupts": measured.ram - measured.manifest.work_bytes,
        f"Flash, as built for the {core}": measured.flash,
    }
