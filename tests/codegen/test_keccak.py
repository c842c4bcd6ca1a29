"""The generated sponge, against hashlib."""

import hashlib
import random
import struct
from pathlib import Path

import pytest

from codegen.keccak import sources
from codegen.runner.image import Image
from codegen.runner.machine import Machine
from codegen.toolchain import Compiler

DRIVER = {"sponge.c": Path(__file__).with_name("sponge.c").read_bytes()}
END, SPONGE_BYTES = 0xFFFFFFFF, 208
FUNCTIONS = {"shake_256": (136, 0x1F), "sha3_256": (136, 0x06), "sha3_512": (72, 0x06)}


def script(name, absorbed, squeezed):
    words = [*FUNCTIONS[name], *absorbed, END, *squeezed, END]
    return struct.pack(f"<{len(words)}I", *words)


def cases():
    """(script, message, digest): lengths around the end of a block, and seeded splits."""
    rng = random.Random(202)

    def split(length):
        cuts = sorted(rng.randint(0, length) for _ in range(rng.choice([0, 1, 3, 40])))
        return [end - start for start, end in zip([0, *cuts], [*cuts, length])]

    for name, (rate, _) in FUNCTIONS.items():
        for length in [0, *range(rate - 9, rate + 2), 2 * rate, *rng.sample(range(600), 8)]:
            message = rng.randbytes(length)
            digest = hashlib.new(name, message).digest(*[rng.randrange(1, 500)] * (name == "shake_256"))
            yield script(name, split(length), split(len(digest))), message, digest


def drive(machine, steps, message, length):
    buffers = {"script": steps, "in": message, "out": bytearray(length), "sponge": bytearray(b"\xa5" * SPONGE_BYTES)}
    run = machine.call("drive", buffers, limit=10**7)
    return buffers["out"], run


@pytest.mark.parametrize("target", ["m4f", "m4", "c"])
def test_against_hashlib(target, cc):
    machine = Machine(Image(Compiler(cc).build(sources(target, "t") | DRIVER, "drive", fpu=target == "m4f")))
    for steps, message, digest in cases():
        assert drive(machine, steps, message, len(digest))[0] == digest
