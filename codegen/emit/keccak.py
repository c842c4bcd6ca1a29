"""The source files of the sponge and its permutation."""

from codegen.backend.render import render
from codegen.targets import RISCV, TARGETS
from codegen.targets.keccak import Form
from codegen.targets.x86.keccak import round_lines
from explorer.keccak.constants import round_constants

_Files = tuple[dict[str, object], dict[str, str]]  # what the templates need, and the template of each file


def sources(target: str, prefix: str, *, compact: bool = False, preamble: str = "") -> dict[str, bytes]:
    """File names and their contents, each of which begins with `preamble`. Those for x86 need PREFIX_cpu.c."""
    context, templates = _on_lanes(compact) if target == "x86" else _on_halves(Form(target, compact), prefix)
    context |= {"prefix": prefix, "PREFIX": prefix.upper(), "whole_lanes": target == "x86"}
    return {
        f"{prefix}_{name}": preamble.encode() + render(f"keccak/{template}.j2", **context)
        for name, template in templates.items()
    }


def _on_lanes(compact: bool) -> _Files:
    context = {"round": round_lines(), "constants": round_constants(halves=1), "vectors": not compact}
    return context, {"keccak.h": "keccak.h", "keccak.c": "lanes.c"}


def _on_halves(form: Form, prefix: str) -> _Files:
    assembly = TARGETS[form.target].suffix == ".S"
    function, deferred = form.compile(form.stored_rows(), prefix)
    context = {"target": TARGETS[form.target], "assembly": assembly}
    context |= {"function": function, "deferred": deferred, "constants": round_constants()}
    context |= {"complemented": form.complemented, "bytewise": TARGETS[form.target].assembly is RISCV}
    names = ["keccak.h", "keccak.c", *["keccak_f1600.S"] * assembly]
    return context, dict(zip(names, names))
