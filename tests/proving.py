"""Building a folder for a proof, and editing its assembly."""

import re
from dataclasses import replace

from codegen.check.emulated import build_image
from codegen.prove.product import prove_product
from codegen.prove.verdict import Binary
from codegen.targets import cycle_model_of
from codegen.toolchain.compiler import Compiler


def binary_of(folder, *compiler):
    image = build_image(folder, Compiler(*compiler))
    return Binary(folder.manifest, image, cycle_model_of(folder.manifest.target_chip).load())


def verdict_of(folder, *compiler):
    return prove_product(binary_of(folder, *compiler))


def with_assembly(folder, text):
    assert text.encode() != folder.sources["hqc_mul.S"]
    return replace(folder, sources=folder.sources | {"hqc_mul.S": text.encode()})


def around_call(folder, code, callee=r"\w+"):
    """Return the folder with the first such call in the place of CALL in the code."""
    lines = "\n".join(line.strip() for line in code.split(";"))
    text = folder.sources["hqc_mul.S"].decode()
    return with_assembly(
        folder, re.sub(rf"(?<=\n    )(bl|call) {callee}", lambda call: lines.replace("CALL", call[0]), text, count=1)
    )
