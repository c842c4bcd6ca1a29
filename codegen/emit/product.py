"""The files of a generated folder."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from codegen.backend.render import render
from codegen.emit.kernels import Listings, kernel_names, kernel_sources
from codegen.emit.manifest import Manifest
from codegen.emit.plans import Plans, each_of, plan_text, work_bytes
from codegen.targets import TARGETS
from explorer import Request
from explorer.platform.chips import TARGETS as PROCESSORS
from hqcpy.version import VERSION


@dataclass(frozen=True)
class Folder:
    manifest: Manifest
    sources: dict[str, bytes]

    @classmethod
    def of(cls, manifest: Manifest, sources: dict[str, bytes]) -> Self:
        """With the sources listed in the manifest."""
        return cls(replace(manifest, files={name: sha256(data).hexdigest() for name, data in sources.items()}), sources)


def source_names(request: Request, prefix: str) -> tuple[str, ...]:
    """Of the files that a product may have."""
    *kernels, sort = kernel_names(request.target, prefix)
    return f"{prefix}.h", *kernels, *[sort] * bool(request.weight)


def emit(plan: Plans, request: Request, prefix: str = "hqc", listings: Listings | None = None) -> Folder:
    """The same arguments give the same bytes, and so does the command in the manifest.

    For x86, give a plan for each path.
    """
    text = plan_text(plan, request.target)
    problem = each_of(plan)[0].problem
    assert problem.n
    manifest = Manifest(
        version=VERSION,
        command=command("mul", request, prefix, {"plan": text}),
        target=request.target,
        prefix=prefix,
        leakage=request.leakage,
        plan=text,
        work_bytes=work_bytes(plan, request.target),
        n=problem.n,
        weight=problem.weight,
    )
    name, preamble = "mul_sparse" if manifest.weight else "mul", render("preamble.j2", **vars(manifest)).decode()
    kernels = kernel_sources({name: plan}, request.target, prefix, preamble, listings)
    header = render(
        "mul.h.j2",
        **vars(manifest),
        PREFIX=prefix.upper(),
        words=problem.words,
        paths=PROCESSORS[request.target].paths,
        fpu=TARGETS[request.target].fpu,
        operations=kernels.operations,
        stack_bytes=kernels.entries[name].stack_bytes,
    )
    return Folder.of(manifest, {f"{prefix}.h": header} | kernels.sources)


def command(kind: str, request: Request, prefix: str, choices: Mapping[str, object]) -> str:
    """It names all that a search would choose, so it does not depend on one."""
    ring = {"n": request.n, "level": request.level, "revision": request.level and request.revision}
    options: dict[str, object] = {**ring, "weight": kind == "mul" and request.weight, **request.rules_option}
    options |= {"target": request.target, "leakage": request.leakage, "prefix": prefix, **choices}
    words = (word for name, value in options.items() if value for word in (f"--{name}", str(value)))
    return shlex.join(["hqc", "generate", kind, *words])
