"""Generated RV32 code: right under both compilers, as fast as promised, and as predicted."""

import random
import re
import struct
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import plan_texts, sparse_plan_texts

from codegen import generate, measure, tune
from codegen.emit.kernels import compile_kernels, kernel_sources
from codegen.emit.product import emit
from codegen.places.machine import Machine
from codegen.places.measure import check
from codegen.processors import RV32
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from codegen.tuning.tuned import stored_plan
from explorer import Request, published
from explorer.model.lower import lower
from explorer.model.program.builder import Builder
from explorer.model.program.passes import Recorder, delay, delay_if, mac, select, shift_up, sink
from explorer.model.program.python import to_python
from explorer.model.program.segments import Style
from explorer.platform.chips import ONLY_VARIANT, default_chip

EDGES = [0, 1, 31, 32, 0x7FF, 0x800, 0xFFF, 0x1000, 0x7FFFF800, 0x7FFFFFFF, 0x80000000, 0xFFFFF800, 0xFFFFFFFF]
FULL = pytest.mark.full
ENTRY_CYCLES = 26  # An entry saves and restores 13 registers, so any product takes longer than this.


def built(text, n, weight=None, cc=None):
    """`check` raises unless the results, the accesses, the calling convention and the leakage class are right."""
    leakage = "cacheless" if text.startswith("DIRECT") else "strict"
    request = Request(n=n, weight=weight and min(n, weight), target="rv32", plan=text, leakage=leakage)
    folder = emit(request.given_plan, request)
    measured = check(folder, Compiler(cc))
    stated = folder.manifest.work_bytes + int(re.search(rb"STACK_BYTES (\d+)", folder.sources["hqc.h"])[1])
    assert measured.ram <= stated if weight else measured.ram == stated
    return measured


def random_pass(rng, width, length):
    """Every operation, on `width` words that are all alive until the end."""
    p = Recorder()
    control = p.load("control")
    mask, amount = control.spread(7), control.as_amount()
    p.begin_steps()
    operations = [
        lambda x, y: (x ^ y, x | y, x & y, x + y, x - y, ~x, x.without(y), x.below(y), x.incremented()),
        lambda x, y: (x & rng.choice(EDGES), y ^ p.constant(rng.choice(EDGES)), x.spread(rng.choice([0, 30, 31]))),
        lambda x, y: (x << rng.randrange(32), y >> rng.randrange(32), x.rotated(rng.randrange(32)), sink(x, y & 31)),
        lambda x, y: (select(mask, x, y), delay(x, 2), delay_if(mask, y, 2), shift_up(x, amount)),
        lambda x, y: (*mac(x, y >> 1, x >> 1, y), *mac(p.zero, p.zero, x, y)),
    ]
    words = p.loads("x", width)
    for operation in operations * length:
        for result in operation(*rng.sample(words, 2)):
            words[rng.randrange(width)] ^= result
    total = p.zero
    for word in words:
        total += word
    p.stores("y", (word ^ total for word in words))
    return p.finish("anything")


@pytest.mark.parametrize(
    ("width", "length", "steps", "style"),
    [(3, 2, 40, Style.UNROLLED), (12, 4, 700, Style.LOOPED), (40, 9, 5, Style.LOOPED), (560, 1, 3, Style.LOOPED)],
    ids=["in registers", "far offsets", "spills", "a far frame and a long loop"],
)
def test_any_pass_does_what_it_does_in_python(width, length, steps, style):
    rng, r, size = random.Random(width), Builder(), width * steps
    y, x, control = r.argument("y", size), r.argument("x", size, read_only=True), r.argument("work", 1)
    r.sweep(
        random_pass(rng, width, length), **x.parts("x", width, steps), **y.parts("y", width, steps), control=control
    )
    part = r.procedure("anything", "Anything.", "anything"), style
    chip = default_chip("rv32")
    kernels = compile_kernels({"entry": {ONLY_VARIANT: part}}, chip, "hqc")
    assert width < 512 or kernels.entries["entry"].stack_bytes > 2048 + 64
    machine, run = (
        Machine(Image(Compiler().build(kernel_sources(kernels, chip, "hqc"), "hqc_entry", RV32))),
        to_python(lower(part)[part]),
    )
    for word in (0, 0x9F, 0x61):
        inputs = [rng.choice([*EDGES, *[rng.getrandbits(32)] * 20]) for _ in range(size)]
        run(memory := [*[0] * size, *inputs, word], 0, size, 2 * size)
        arguments = {"y": bytearray(4 * size), "x": struct.pack(f"<{size}I", *inputs), "work": struct.pack("<I", word)}
        machine.call("hqc_entry", arguments, limit=10**7)
        assert list(struct.unpack(f"<{size}I", arguments["y"])) == memory[:size]


@settings(max_examples=4)
@given(text=plan_texts(), n=st.integers(1, 2000))
def test_any_plan_builds_and_passes(text, n):
    assert built(text, n).cycles["mul"] > ENTRY_CYCLES


@settings(max_examples=4)
@given(text=sparse_plan_texts(), n=st.integers(1, 3000), weight=st.integers(1, 30))
def test_any_sparse_plan_builds_and_passes(text, n, weight):
    assert built(text, n, weight).cycles["mul"] > ENTRY_CYCLES


@FULL
@settings(max_examples=100)
@given(st.tuples(plan_texts(), st.none()) | st.tuples(sparse_plan_texts(), st.integers(1, 200)), st.integers(1, 20000))
def test_many_more_plans(plan, n):
    assert built(plan[0], n, plan[1]).cycles["mul"] > ENTRY_CYCLES


def test_a_transform_under_gcc(riscv_gcc):
    assert built("CRT(R8[looped])", 1025, cc=riscv_gcc).cycles["mul"] > 10_000


def test_the_low_leaf_needs_no_high_product():
    def text(leaf):
        request = Request(n=64, target="rv32", plan=leaf)
        return emit(request.given_plan, request).sources["hqc_mul.S"]

    assert (text("R8").count(b"mulhu "), text("R16").count(b"mulhu ")) == (0, 4 * 16)
    assert not re.search(rb"\b(gp|tp),|\(gp\)|\(tp\)", text("R8").partition(b"*/\n    .section")[2])


@pytest.mark.parametrize(
    ("options", "cycles"),
    [
        ({"level": 1}, 900_000),
        pytest.param({"level": 3}, 2_175_000, marks=FULL),  # The manual rounds this figure to 2.17 million.
        pytest.param({"level": 5}, 3_700_000, marks=FULL),
        pytest.param({"level": 1, "family": "toom"}, 1_710_000, marks=FULL),
        pytest.param({"level": 1, "family": "sparse"}, 1_230_000, marks=FULL),
        ({"level": 1, "family": "sparse", "leakage": "cacheless"}, 208_000),
        pytest.param({"level": 5, "family": "sparse", "leakage": "cacheless"}, 1_320_000, marks=FULL),
    ],
    ids=str,
)
def test_figures(tmp_path, options, cycles):
    request = Request(target="rv32", revision="v5.0", **options)
    measured = generate(request, tmp_path)
    assert measured.manifest.plan == str(stored_plan(request.space))
    assert measured.cycles["mul"] <= cycles
    assert request.predict(stored_plan(request.space)).cycles == pytest.approx(measured.cycles["mul"], rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"n": 613},
        {"n": 700, "max_loop": 1024},
        pytest.param({"n": 2333, "max_flash": 3100}, marks=FULL),
        pytest.param({"n": 90}, marks=FULL),
        pytest.param({"n": 4099}, marks=FULL),
        pytest.param({"n": 9001, "family": "fafft"}, marks=FULL),
        pytest.param({"n": 9001, "weight": 45, "family": "sparse"}, marks=FULL),
        {"n": 9001, "weight": 45, "family": "sparse", "leakage": "cacheless"},
    ],
    ids=str,
)
@pytest.mark.full
def test_predictions_at_other_sizes(options):
    assert tune(Request(target="rv32", **options), top=2, jobs=1, progress=False)["error_percent"].abs().max() < 5


@FULL
def test_the_rtl_agrees(tmp_path, verilator):
    modelled = generate(Request(n=4099, target="rv32"), tmp_path)
    assert measure(tmp_path, on="rtl").cycles["mul"] == pytest.approx(modelled.cycles["mul"], rel=0.01)


@pytest.mark.parametrize(
    "flags", ["-march=rv32ic -mabi=ilp32", "-march=rv32emc -mabi=ilp32e", "-march=rv64imc -mabi=lp64"]
)
def test_the_code_names_the_way_out_on_another_core(tmp_path, riscv_gcc, flags):
    request = Request(n=32, target="rv32", plan="R8")
    (tmp_path / "mul.S").write_bytes(emit(request.given_plan, request).sources["hqc_mul.S"])
    done = subprocess.run([riscv_gcc, *flags.split(), "-c", "mul.S"], cwd=tmp_path, capture_output=True, text=True)
    assert re.search("#error.*--target c", done.stderr)


def test_published_figures_stay_with_their_core():
    assert set(published("CV32E40P")["work"]).isdisjoint(published()["work"])
    assert published("CV32E40P").query("record and n == 17669")["operation"].tolist() == [
        "mul",
        "keygen",
        "encaps",
        "decaps",
    ]
