"""The files of a KEM's folder."""

from codegen.backend.render import render
from codegen.emit import keccak
from codegen.emit.kem.constants import constants
from codegen.emit.kem.design import Design, Feature, kem_of
from codegen.emit.kem.layout import Workspace, stack
from codegen.emit.kernels import Listings, kernel_sources
from codegen.emit.manifest import Manifest
from codegen.emit.plans import cost, plan_text, work_bytes
from codegen.emit.product import Folder, command
from codegen.targets import RISCV, TARGETS, THUMB
from codegen.targets.x86 import codes as vector
from explorer import Request
from explorer.model.program.segments import Style
from explorer.platform.chips import TARGETS as PROCESSORS
from explorer.rules.sparse import routing
from hqcpy.version import VERSION

_PARTS = ("api", "pke", "sample", "reed_solomon", "reed_muller", "bytes", "wipe", "selftest")
_C_STACK_MARGIN = 2  # times the predicted stack of a kernel in C, which depends on the compiler


def layout_of(design: Design, request: Request) -> Workspace:
    needs = {name: work_bytes(plans, request.target) for name, plans in design.kernels.items()}
    return Workspace.of(request, design.features, needs)


def emit_kem(design: Design, request: Request, prefix: str = "hqc", listings: Listings | None = None) -> Folder:
    """The same arguments give the same bytes, and so does the command in the manifest."""
    kem, layout, target = kem_of(request), layout_of(design, request), TARGETS[request.target]
    manifest = Manifest(
        version=VERSION,
        command=command("kem", request, prefix, design.options(request.target)),
        kind="kem",
        target=request.target,
        prefix=prefix,
        leakage=request.leakage,
        plan={name: plan_text(plans, request.target) for name, plans in design.plans.items()},
        work_bytes=layout.work_bytes,
        n=kem.parameters.n,
        level=kem.level,
        revision=kem.revision,
    )
    preamble = render("preamble.j2", **vars(manifest)).decode()
    products = {f"mul_{name}": plans for name, plans in design.kernels.items()}
    weights = {"add_key": kem.parameters.w, "add_noise": kem.parameters.wr} if layout.routes else {}
    style = Style.LOOPED if Feature.COMPACT_ADDER in design.features else Style.UNROLLED
    adders = {name: (routing.adder(manifest.n, weight), style) for name, weight in weights.items()}
    kernels = kernel_sources({**products, **adders}, request.target, prefix, preamble, listings)
    predicted = max(cost(plans, request).stack for plans in design.kernels.values())
    deepest = max(entry.stack_bytes or _C_STACK_MARGIN * predicted for entry in kernels.entries.values())
    fixed_time_multiply = PROCESSORS[request.target].fixed_time_multiply
    context = constants(kem) | {
        "preamble": preamble,
        "P": prefix,
        "PREFIX": prefix.upper(),
        "kem": kem,
        "revision": kem.pke.revision,
        "leakage": request.leakage,
        "target": target,
        "x86": layout.x86,
        "portable": "_portable" * layout.x86,
        "riscv": target.assembly is RISCV,
        "simd": target.assembly is THUMB,
        "fixed_time_multiply": fixed_time_multiply,
        "multiplies": fixed_time_multiply or "mul" in kernels.operations,
        "design": design,
        "layout": layout,
        "sizes": layout.sizes,
        "stack": stack(request, deepest, kernels.value_bytes),
        "products": products,
        "adders": adders,
        "word": lambda *words: ", ".join(f"{word:#010x}" for word in words),
    }
    templates = {".h": "api.h", "_internal.h": "internal.h", "_kem.c": f"{kem.pke.revision.construction}.c"}
    templates |= {f"_{part}.c": f"{part}.c" for part in _PARTS}
    sources = {prefix + ending: render(f"kem/{template}.j2", **context) for ending, template in templates.items()}
    sources |= vector.sources(context) if layout.x86 else {}
    compact = Feature.COMPACT_KECCAK in design.features
    hashing = keccak.sources(request.target, prefix, compact=compact, preamble=preamble)
    return Folder.of(manifest, sources | hashing | kernels.sources)
