"""The files of a generated folder."""

import shlex
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256

import jinja2

from codegen.backends.listing import Listing
from codegen.cancel import checkpoint
from codegen.manifest import Manifest
from codegen.targets import TARGETS
from explorer import Plan, Request
from explorer.lower import Part, lower
from explorer.problem import WORD_BYTES
from explorer.program.code import Block, Function, Invoke, walk
from hqcpy.version import VERSION

_ENTRY_STACK_BYTES = 9 * WORD_BYTES  # r4 to r11 and lr
_CALLER_SAVED_FP_REGISTERS = 16

Listings = dict[tuple[Part, tuple[str, ...]], Listing]
"""Functions that are compiled already, for one target and prefix, by what they are and all the names in them."""


@dataclass(frozen=True)
class Folder:
    manifest: Manifest
    sources: dict[str, bytes]


def source_names(target: str, prefix: str) -> tuple[str, str]:
    return f"{prefix}.h", f"{prefix}_mul{TARGETS[target].suffix}"


def emit(plan: Plan, request: Request, prefix: str = "hqc", listings: Listings | None = None) -> Folder:
    """The same arguments give the same bytes, and so does the command in the manifest."""
    assert plan.problem.n
    target, listings, compiled = TARGETS[request.target], {} if listings is None else listings, {}
    for node, function in lower(plan).items():
        key = node, tuple(each.name for each in function.with_callees())
        if key not in listings:
            checkpoint()
            listings[key] = target.compile(function, prefix)
        compiled[function] = listings[key]
    manifest = Manifest(
        version=VERSION,
        command=_command(plan, request, prefix),
        target=request.target,
        prefix=prefix,
        leakage=request.leakage,
        plan=str(plan),
        work_bytes=WORD_BYTES * plan.work_words,
        n=plan.problem.n,
    )
    saved = max(0, max(listing.spare_registers for listing in compiled.values()) - _CALLER_SAVED_FP_REGISTERS)
    blocks = [block for function in compiled for block in walk(function.body) if isinstance(block, Block)]
    context = vars(manifest) | {
        "PREFIX": prefix.upper(),
        "words": plan.problem.words,
        "target": target,
        "functions": list(compiled.values()),
        "operations": {instruction.op for block in blocks for instruction in block.instructions},
        "saved_fp_registers": saved,
        "stack_bytes": _ENTRY_STACK_BYTES + WORD_BYTES * saved + _stack(compiled) if target.suffix == ".S" else None,
    }
    sources = {
        name: _templates().get_template(f"mul{name[name.rindex('.') :]}.j2").render(context).encode()
        for name in source_names(request.target, prefix)
    }
    return Folder(replace(manifest, files={name: sha256(data).hexdigest() for name, data in sources.items()}), sources)


def _command(plan: Plan, request: Request, prefix: str) -> str:
    """It names the plan, so it does not depend on the search."""
    ring = {"level": request.level, "revision": request.revision} if request.level else {"n": request.n}
    options = ring | {"target": request.target, "leakage": request.leakage, "prefix": prefix, "plan": plan}
    return shlex.join(
        ["hqc", "generate", "mul", *(word for name, value in options.items() for word in (f"--{name}", str(value)))]
    )


def _stack(compiled: dict[Function, Listing]) -> int:
    depths: dict[Function, int] = {}
    for function, listing in compiled.items():
        callees = [depths[call.function] for call in walk(function.body) if isinstance(call, Invoke)]
        depths[function] = listing.stack_bytes + max(callees, default=0)
    return max(depths.values())


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = lambda text: " ".join(text.split()).replace("*/", "* /").replace("/*", "/ *")
    return environment
