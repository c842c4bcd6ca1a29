"""RV32 images made of a few lines of assembly."""

from codegen.processors import RV32
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image


def assembled(functions):
    """Each body is instructions with `; ` between them."""
    lines = []
    for name, body in functions.items():
        lines += [f".global {name}", f".type {name}, @function", f"{name}:", *body.split("; ")]
        lines += [f".size {name}, . - {name}"]
    return Image(Compiler().build({"planted.S": "\n".join([*lines, ""]).encode()}, next(iter(functions)), RV32))
