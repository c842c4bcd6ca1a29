"""Writes a folder that has passed its checks, with the evidence of them in its manifest, and with a README.

The same request must give the same bytes. So nothing here records a date, a path of this machine, or a measured time.
"""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from codegen.check.measurement import Measurement
from codegen.emit.folder import Folder
from codegen.emit.manifest import Evidence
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
        checks=sorted(measured.checks),
        image_sha256=measured.image_sha256,
    )
    if measured.paths:
        evidence["paths"] = {name: list(path.leakage_checks) for name, path in measured.paths.items()}
    return evidence


def _built_sizes(measured: Measurement) -> dict[str, int]:
    """Return the sizes of the checked build. Those on the host are left out, since they depend on its paths."""
    if measured.host:
        return {}
    core = measured.manifest.target_chip.core
    stack = "Stack of the timed calls" if measured.manifest.kind == "kem" else "Stack"
    return {
        f"{stack}, as built for the {core}, without interrupts": measured.ram - measured.manifest.work_bytes,
        f"Flash, as built for the {core}": measured.flash,
    }
