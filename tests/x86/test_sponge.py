"""The sponge for x86 against hashlib, on each path that this processor has."""

import hashlib
import random
import struct
from functools import cache
from pathlib import Path

import pytest
from dispatch import dispatch_sources

from codegen.emit.keccak import sources
from codegen.run.calls import Buffer
from codegen.run.host.driver import Driver
from codegen.run.host.library import Library, LibraryCall
from codegen.toolchain.compiler import Compiler

RESTART, ABSORB, ABSORB_LATER, FINISH, SQUEEZE, SQUEEZE_LATER, WAIT, END = range(8)
FUNCTIONS = {"shake_256": (136, 0x1F), "shake_128": (168, 0x1F), "sha3_256": (136, 0x06), "sha3_512": (72, 0x06)}
SPONGE_BYTES = 240
FIRMWARE = (Path(__file__).parents[1] / "codegen" / "sponge.c").read_bytes()


@cache
def library(cc=None, flags="", *, compact=False):
    files = sources("x86", "t", compact=compact) | dispatch_sources("t")
    files["team.c"] = Path(__file__).with_name("team.c").read_bytes()
    files["firmware.c"] = b"#define drive drive_one\n" + FIRMWARE
    return Library.of(files, Compiler(cc, f"-pedantic {flags}"), "t")


def run(built, steps, message, length, count):
    """The output of each path."""
    script = b"".join(struct.pack("<3I", *step) for step in [*steps, (END, 0, 0)])
    arguments = {"script": script, "in": Buffer(message, alignment=1), "out": Buffer(bytearray(length), alignment=1)}
    arguments |= {"team": Buffer(bytearray(b"\xa5" * SPONGE_BYTES * count), alignment=8), "count": count}
    with Driver() as driver:
        calls = [LibraryCall(built, path, "drive", arguments) for path in driver.paths(built)]
        return {call.path: bytes(driver.run(call, at_page_end=True).written["out"]) for call in calls}


def steps_of_a_hash(rng):
    """Each with the bytes that it takes or gives. Lengths are often close to the end of a block."""
    name = rng.choice([*FUNCTIONS, "shake_256", "shake_256"])
    rate, padding = FUNCTIONS[name]

    def lengths():
        near = [max(0, rate * rng.randrange(7) + rng.randint(-1, 1)) for _ in range(2)]
        return rng.sample([*near, rng.randrange(900), rng.randrange(20)], rng.randint(1, 3))

    pieces = [*map(rng.randbytes, lengths())]
    hashed = hashlib.new(name, b"".join(pieces))
    wanted = [hashed.digest_size] if hashed.digest_size else lengths()
    digest = hashed.digest() if hashed.digest_size else hashed.digest(sum(wanted))
    yield RESTART, rate, b""
    yield from ((rng.choice([ABSORB, *[ABSORB_LATER] * 3]), len(piece), piece) for piece in pieces)
    yield FINISH, padding, b""
    for i, length in enumerate(wanted):
        yield rng.choice([SQUEEZE, *[SQUEEZE_LATER] * 3]), length, digest[sum(wanted[:i]) :][:length]
    yield WAIT, 0, b""


def assert_hashes_in_any_order(built):
    """Six sponges are more than a vector has ways."""
    for count in (1, 3, 6):
        rng = random.Random(count)
        queues = [[step for _ in range(40) for step in steps_of_a_hash(rng)] for _ in range(count)]
        iterations = [sponge for sponge, queue in enumerate(queues) for _ in queue]
        steps = [(sponge, *queues[sponge].pop(0)) for sponge in rng.sample(iterations, len(iterations))]
        message, expected = (b"".join(data for _, call, _, data in steps if (call > FINISH) == out) for out in (0, 1))
        outputs = run(built, [(call, sponge, n) for sponge, call, n, _ in steps], message, len(expected), count)
        assert [path for path, output in outputs.items() if output != expected] == []


def test_hashes_in_any_order():
    assert_hashes_in_any_order(library())


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "compact"),
    [("", True), ("-DT_EXTERNAL_KECCAK=firmware_keccak", False), ("-DT_X86=0 -U__BYTE_ORDER__", False)],
    ids=["compact", "external", "elsewhere"],
)
def test_the_other_forms(flags, compact, host_gcc):
    assert_hashes_in_any_order(library(host_gcc, f"-O1 {flags}", compact=compact))


def test_a_task_goes_on_beside_another_hash_on_the_paths_with_vectors():
    """Nobody waits for sponge 1, which is given five blocks to squeeze while sponge 0 permutes three times."""
    steps = [(RESTART, 0, 136), (RESTART, 1, 136), (FINISH, 1, 0x1F), (SQUEEZE_LATER, 1, 5 * 136), (ABSORB, 0, 4 * 136)]
    for path, output in run(library(), steps, bytes(4 * 136), 5 * 136, 2).items():
        done = 0 if path == "portable" else 2 * 136  # the third block is still in the state
        assert output == hashlib.shake_256().digest(done).ljust(5 * 136, b"\0"), path
