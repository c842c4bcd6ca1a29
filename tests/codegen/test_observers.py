"""An observer from outside the package is compiled into the emulator's hook, sees every event and can stop a call."""

import importlib.util
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from codegen.processors import M4F
from codegen.run.calls import Buffer, Leak
from codegen.run.emulator.emulator import STANDARD_OBSERVERS, Emulator
from codegen.run.emulator.fingerprint import fingerprint
from codegen.run.emulator.instructions import STORE
from codegen.run.emulator.jit import compiled
from codegen.run.emulator.observer import EVENTS, NO_FAULT, Fault, Observation, Observer
from codegen.run.emulator.state import register
from codegen.targets.riscv.model.core import CV32E40P
from codegen.targets.thumb.model.core import CORTEX_M4
from codegen.toolchain.compiler import Compiler
from codegen.toolchain.image import Image
from explorer.platform.leakage import TIMING
from hqcpy import CheckFailed

ROOT = Path(__file__).parents[2]
FUNCTIONS = {
    "events": "cmp r0, r0; ite ne; movne r1, #1; ldreq r1, [r0, #4]; beq 1f; nop; 1: bx lr",
    "store_r1": "str r1, [r0]; bx lr",
    "branch_on_data": "ldr r1, [r0]; cbz r1, 1f; nop; 1: bx lr",
    "spin": ".rept 40; nop; .endr; bx lr",
    "use_device": "ldr r2, [r0, #8]; str r1, [r0, #12]; mov r0, r2; bx lr",
}

# The toy observer logs each event. It also watches a toy channel, in which a store of a word of ones can be seen.
BUS_POWER = "the power that the bus draws"
BEFORE, ACCESS, AFTER, SKIPPED, RETURNED = range(5)
LOG_LENGTH = 32
LOG_IS_FULL, STORES_ONES = 1, 2  # The hook and the standard observers use these numbers too.


@compiled
def log(state, event, value):
    if state.count == LOG_LENGTH:
        return LOG_IS_FULL
    state.events[state.count] = event
    state.values[state.count] = value
    state.count += 1
    return NO_FAULT


@compiled
def before(state, cpu, instruction):
    return log(state, BEFORE, cpu.pc)


@compiled
def access(state, cpu, instruction, region):
    if instruction.kind == STORE and register(cpu, 1) == 0xFFFFFFFF:
        return STORES_ONES
    return log(state, ACCESS, cpu.address - region.start)


@compiled
def after(state, cpu, instruction, successor, taken):
    return log(state, AFTER, int(taken))


@compiled
def skipped(state, cpu, instruction):
    return log(state, SKIPPED, cpu.pc)


@compiled
def returned(state, cpu):
    return log(state, RETURNED, cpu.cycles)


class Log(Observation):
    def report(self):
        return list(zip(self.state["events"].tolist(), self.state["values"].tolist()))[: self.state["count"]]


PROBE = Observer(
    name="probe",
    observes=frozenset({BUS_POWER}),
    state_type=np.dtype([("count", np.int64), ("events", np.int64, LOG_LENGTH), ("values", np.int64, LOG_LENGTH)]),
    start=Log,
    faults={LOG_IS_FULL: Fault("fills the probe's log at `{instruction}`"), STORES_ONES: Fault(BUS_POWER, True)},
    before=before,
    access=access,
    after=after,
    skipped=skipped,
    returned=returned,
)


@pytest.fixture(scope="module")
def elf():
    lines = [".syntax unified", ".thumb"]
    for name, body in FUNCTIONS.items():
        lines += [f".global {name}", f".type {name}, %function", f"{name}:", *body.split("; ")]
    return Compiler().build({"observed.S": "\n".join([*lines, ""]).encode()}, "events", M4F)


@pytest.fixture(scope="module")
def image(elf):
    return Image(elf)


@pytest.fixture(scope="module")
def probed(image):
    return Emulator(image, CORTEX_M4, observers=(*STANDARD_OBSERVERS, PROBE))


def test_an_observer_hears_every_event_in_order(image, probed):
    start = image.function("events").address
    for _ in range(2):  # The second call shows that each starts from a fresh state.
        run = probed.call("events", {"data": bytes(8)}, 100)
        assert run.reports["probe"] == [
            *[(BEFORE, start), (AFTER, False)],
            *[(BEFORE, start + 2), (AFTER, False)],
            (SKIPPED, start + 4),
            *[(BEFORE, start + 6), (ACCESS, 4), (AFTER, False)],
            *[(BEFORE, start + 8), (AFTER, True)],
            *[(BEFORE, start + 12), (AFTER, True)],
            (RETURNED, run.cycles),
        ]


def test_an_observer_adds_its_channel_and_changes_no_figure(image, probed):
    plain = Emulator(image, CORTEX_M4)
    assert (plain.observes, probed.observes) == (TIMING, TIMING | {BUS_POWER})
    arguments = {"data": Buffer(bytes(8), [range(8)])}
    with_probe, without = (replace(emulator.call("events", arguments, 100), reports={}) for emulator in (probed, plain))
    assert with_probe == replace(without, observed=without.observed | {BUS_POWER})
    assert without.residue.registers == ["r1"]


def test_an_observer_stops_a_call_with_its_own_message(probed):
    with pytest.raises(CheckFailed, match=r"^spin\+0x20 fills the probe's log at `nop`$") as failure:
        probed.call("spin", {}, 100)
    assert not isinstance(failure.value, Leak)

    out = bytearray(4)
    with pytest.raises(Leak, match=rf"^at store_r1\+0x0, `str r1, \[r0\]`, a secret reaches {BUS_POWER}$"):
        probed.call("store_r1", {"out": out, "word": -1}, 100)
    probed.call("store_r1", {"out": out, "word": 7}, 100)
    assert out == b"\7\0\0\0"


def test_other_faults_keep_their_messages_beside_it(probed):
    with pytest.raises(CheckFailed, match="writes to an input, at byte 0 of out"):
        probed.call("store_r1", {"out": bytes(4), "word": -1}, 100)
    with pytest.raises(CheckFailed, match="still running after 3 instructions"):
        probed.call("spin", {}, 3)
    with pytest.raises(Leak, match="a secret reaches a branch"):
        probed.call("branch_on_data", {"key": Buffer(bytes(4), [range(4)])}, 100)


def test_a_fault_on_return_stops_the_call_too(image):
    """The state's count starts so high that the log is full at the last event."""

    def start_nearly_full(setup, state):
        state["count"] = LOG_LENGTH - 5
        return Log(setup, state)

    emulator = Emulator(image, CORTEX_M4, observers=(*STANDARD_OBSERVERS, replace(PROBE, start=start_nearly_full)))
    with pytest.raises(CheckFailed, match="fills the probe's log at `bx lr`"):
        emulator.call("store_r1", {"out": bytearray(4), "word": 0}, 100)


def test_observers_that_could_be_mistaken_are_refused(image):
    with pytest.raises(ValueError, match="a name of its own"):
        Emulator(image, CORTEX_M4, observers=(PROBE, PROBE))
    with pytest.raises(ValueError, match="stands for no fault"):
        replace(PROBE, faults={NO_FAULT: Fault("is lost")})


def test_a_page_of_registers_is_served_by_functions(image):
    emulator, page, written = Emulator(image, CORTEX_M4), 0x40001000, []
    with pytest.raises(CheckFailed, match="out of bounds, at 0x40001008"):
        emulator.call("use_device", {"device": page, "word": 5}, 100)
    emulator.map_registers(
        page, lambda offset: 100 + offset, lambda *access: written.append((*access, emulator.cycles))
    )
    run = emulator.call("use_device", {"device": page, "word": 5}, 100)
    ((offset, value, cycles),) = written
    assert (run.result, offset, value) == (108, 12, 5)
    assert 0 < cycles < run.cycles == emulator.cycles
    with pytest.raises(ValueError, match="is in use"):
        emulator.map_registers(page, print, print)


def test_a_second_process_loads_each_hook_from_the_cache(elf, image, probed, tmp_path):
    """Both hooks run in that one process, where neither may take the other's code."""
    cycles = Emulator(image, CORTEX_M4).call("spin", {}, 100).cycles
    (tmp_path / "image.elf").write_bytes(elf)
    program = f"""if True:
        import sys
        from {__name__} import *

        image = Image(Path(sys.argv[1]).read_bytes())
        emulators = [Emulator(image, CORTEX_M4, observers=STANDARD_OBSERVERS + more) for more in ((), (PROBE,))]
        for emulator in emulators:
            try:
                print(emulator._hook.cache_hits, emulator.call("spin", {{}}, 100).cycles)
            except CheckFailed as error:
                print(emulator._hook.cache_hits, error)
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    command = [sys.executable, "-c", program, tmp_path / "image.elf"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.stdout.splitlines() == [f"1 {cycles}", "1 spin+0x20 fills the probe's log at `nop`"], done.stderr


@pytest.mark.parametrize("core", [CORTEX_M4, CV32E40P], ids=lambda core: core.architecture)
def test_the_standard_hooks_can_be_cached(core):
    callbacks = [getattr(observer, event) for observer in (core.timing, *STANDARD_OBSERVERS) for event in EVENTS]
    assert fingerprint([core.literal_base, *callbacks])


def test_the_fingerprint_covers_all_that_a_callback_uses(tmp_path, monkeypatch):
    def load(name, source):
        path = tmp_path / f"{name}.py"
        path.write_text(f"from codegen.run.emulator.jit import compiled\n{source}\n")
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))
        monkeypatch.setitem(sys.modules, name, module)
        exec(compile(path.read_text(), path, "exec"), vars(module))
        return module

    def digest(limit=1, operator="+"):
        load("toy_limits", f"LIMIT = {limit}")
        load("toy_helper", f"import toy_limits\n@compiled\ndef helper(x): return x {operator} toy_limits.LIMIT")
        observer = load("toy", "from toy_helper import helper\n@compiled\ndef returned(state, cpu): return helper(1)")
        return fingerprint([observer.returned])

    assert digest() == digest()
    assert len({None, digest(), digest(limit=2), digest(operator="-")}) == 4


def test_a_closure_is_compiled_afresh_and_never_cached(image):
    def stop_after(limit):
        @compiled
        def stop(state, cpu, instruction):
            return 1 if cpu.instructions > limit else NO_FAULT

        assert fingerprint([stop]) is None
        return Observer("stopper", frozenset(), faults={1: Fault("is stopped")}, before=stop)

    untimed = replace(CORTEX_M4, timing=Observer("no timing", frozenset()))  # This keeps the compilation short.
    for limit in (1, 2):
        with pytest.raises(CheckFailed, match=rf"^spin\+{2 * limit:#x} is stopped$"):
            Emulator(image, untimed, observers=[stop_after(limit)]).call("spin", {}, 100)
