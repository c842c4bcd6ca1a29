"""The source files of the sponge and its permutation."""

from codegen.keccak.forms import Form
from codegen.render import render
from codegen.targets import RISCV, TARGETS
from explorer.keccak.constants import round_constants


def sources(target: str, prefix: str, *, compact: bool = False, preamble: str = "") -> dict[str, bytes]:
    """File names and their contents, each of which begins with `preamble`."""
    form, assembly = Form(target, compact), TARGETS[target].suffix == ".S"
    function, owed = form.compile(form.stored_rows(), prefix)
    context = {"prefix": prefix, "PREFIX": prefix.upper(), "target": TARGETS[target], "assembly": assembly}
    context |= {"function": function, "owed": owed, "constants": round_constants()}
    context |= {"complemented": form.complemented, "bytewise": TARGETS[target].assembly is RISCV}
    names = ["keccak.h", "keccak.c", *["keccak_f1600.S"] * assembly]
    return {f"{prefix}_{name}": preamble.encode() + render(f"keccak/{name}.j2", **context) for name in names}
