"""The cycle model against the RTL, on random programs that are dense in hazards."""

import random
import re

import pytest
from riscv import assembled

from codegen.hardware.simulator import Simulator
from codegen.places.machine import Machine

# a0 points to the data. `{to}` is one of the next few steps, and a `1` or `2` is a label within its own step.
STEPS = """add {d}, {a}, {b}|xor {d}, {d}, {a}|sra {d}, {a}, {b}|sltu {d}, {a}, {b}|mv {d}, {a}|addi {d}, {d}, -7|nop
andi {d}, {d}, 3|slli {d}, {d}, 31|srai {d}, {d}, {shift}|li {d}, -1|lui {d}, 9|auipc {d}, 0|mul {d}, {a}, {b}|fence
mulh {d}, {a}, {b}|mulhu {d}, {a}, {b}|mulhsu {d}, {a}, {b}|div {d}, {a}, {b}|divu {d}, {a}, {b}|rem {d}, {a}, {b}
srai t1, {a}, {shift}; rem {d}, {b}, t1|srli t1, {a}, {shift}; remu {d}, {b}, t1
lw {d}, {word}(a0)|lw {d}, {word}(a0)|lw {d}, {at}(a0)|lh {d}, {at}(a0)|lhu {d}, {at}(a0)|lb {d}, {at}(a0)
lw {d}, 0(sp)|sw {a}, 0(sp)|sw {a}, {word}(a0)|sw {a}, {at}(a0)|sh {a}, {at}(a0)|sb {a}, {at}(a0)
lw t1, 4(sp); lw {d}, {at}(t1)|lw t1, 4(sp); sw {a}, {at}(t1)|lw a0, 4(sp)
beq {a}, {b}, {to}|bne {a}, {b}, {to}|blt {a}, {b}, {to}|bge {a}, {b}, {to}|bltu {a}, {b}, {to}|bgeu {a}, {b}, {to}
beqz {a}, {to}|bnez {a}, {to}|j {to}|jal {d}, {to}|jal leaf|call leaf
lla t1, {to}; {between}; {between}; jalr {link}, t1|lla t1, {to}; {between}; jalr {link}, t1
lla t1, {to}; jalr {link}, t1|lla t1, {to}; li t2, 1; divu t1, t1, t2; {between}; jalr {link}, t1
lla t1, {to}; sw t1, {slot}(sp); lw t1, {slot}(sp); jalr {link}, t1
lla t1, {to}; sw t1, {slot}(sp); lw t1, {slot}(sp); {between}; jalr {link}, t1
li t2, 3; 1: {between}; addi t2, t2, -1; {between}; bnez t2, 1b"""
BETWEEN = ["nop", "lw a1, 0(a0)", "lw a2, 3(a0)", "sw a1, 2(a0)", "mulh a1, a1, a2", "div a3, a2, a1", "lui a2, 999"]
BETWEEN += ["bnez zero, .", "add a1, a1, a2"]
REGISTERS = ["zero", "a1", "a2", "a3", "ra", "t6"]


def random_program(rng, name, length):
    """Leaves its registers in the data, after the 32 bytes that it works on."""
    lines = ["addi sp, sp, -32; sw ra, 28(sp); sw a0, 4(sp); sw a0, 0(sp)"]
    lines += [f"lw {register}, {4 * n}(a0)" for n, register in enumerate(REGISTERS)]
    for number, step in enumerate(rng.choices(re.split(r"[|\n]", STEPS), k=length)):
        fields = {name: rng.choice(REGISTERS) for name in "dab"}
        fields |= {"at": rng.randrange(29), "word": 4 * rng.randrange(8), "shift": rng.randrange(1, 32)}
        fields |= {"to": f".L{name}_{min(length, number + rng.randint(1, 2))}", "slot": rng.choice([8, 9])}
        step = re.sub("{between}", lambda _: rng.choice(BETWEEN), step)
        step = step.format(**fields, link=rng.choice(["zero", "ra", "t1", "a1"]))
        lines.append(f".option {rng.choice(['rvc', 'norvc'])}; .L{name}_{number}: {step}")
    lines += [f".L{name}_{length}:", *(f"sw {r}, {32 + 4 * n}(a0)" for n, r in enumerate(REGISTERS))]
    return "; ".join([*lines, "mv a0, a1; lw ra, 28(sp); addi sp, sp, 32; ret"])


@pytest.mark.usefixtures("verilator")
@pytest.mark.parametrize(
    ("count", "length"), [(60, 100), *(pytest.param(400, n, marks=pytest.mark.full) for n in (3, 10, 30, 100))]
)
def test_the_model_is_exact(count, length):
    rng = random.Random(count + length)
    programs = {f"program_{n}": random_program(rng, n, length) for n in range(count)}
    image = assembled({"leaf": ".option norelax; ret", **programs})
    model, rtl = Machine(image), Simulator(image)
    for name, program in programs.items():
        data = bytearray(rng.randbytes(56))
        same = data.copy()
        run = model.call(name, {"data": data}, limit=10_000)
        assert (*rtl.call(name, {"data": same}, limit=100_000), same) == (run.cycles, run.result, data), program
