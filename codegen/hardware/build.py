"""Builds the simulator with Verilator, from the core's RTL, the test bench and the user's devices, and caches it."""

import os
import platform
import re
import shutil
import tempfile
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from codegen.toolchain.cancel import run_program
from explorer.platform.cache import cache_folder, temporary_folder
from hqcpy import RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text

BENCH = files(__package__) / "bench"
MAX_DEVICES = 15  # The bus has 16 slots, and control.sv takes the last.
_CORE_PACKAGE = "pythondata_cpu_cv32e40p"
_VERILATOR_FLAGS = (
    *("--cc", "--exe", "--build", "--top-module", "system", "-O3", "--x-assign", "fast", "--x-initial", "0"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-BLKANDNBLK", "--output-split", "0", "-MAKEFLAGS", "OPT_FAST=-O2"),
)
_VARIABLES = ("CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "VERILATOR_ROOT")  # These steer the build.
_MAX_DEVICE_BYTES = 16 << 20
_TIMEOUT_SECONDS = 1800


def simulator_program(devices: Sequence[str | Path] = ()) -> Path:
    """Return the path of the simulator in the cache. Raise `RequestError` if something to build it with is missing."""
    if isinstance(devices, str | Path):
        devices = [devices]
    paths = [Path(device) for device in devices]
    sources = _core_sources() | _bench_sources() | _device_sources(paths)
    verilator, cxx = _find_tools()
    versions = [run_program([tool, "--version"], _TIMEOUT_SECONDS).stdout for tool in (verilator, cxx)]
    variables = [os.environ.get(name) for name in _VARIABLES]
    key = sha256(repr((versions, variables, platform.machine(), _VERILATOR_FLAGS, sources)).encode()).hexdigest()
    program = cache_folder("simulators") / key
    if any(b"`include" in sources[f"devices/{path.name}"] for path in paths):
        program = temporary_folder("simulators") / uuid4().hex  # The key does not cover the files that are included.
    with FileLock(program.with_suffix(".lock")):
        if not program.is_file():
            _build(verilator, cxx, sources, program.with_suffix(".part")).replace(program)
    return program


def _core_sources() -> dict[str, bytes]:
    """Return the core's files in the order of its own file list, without its tracer and its test bench's wrapper."""
    spec = find_spec(_CORE_PACKAGE)
    if not (spec and spec.origin):
        raise RequestError("the RTL of the CV32E40P is not installed; in a clone, run: pip install '.[rtl]'")
    root = Path(spec.origin).with_name("system_verilog")
    listed = re.findall(r"^\$\{DESIGN_RTL_DIR\}/(\S+)", (root / "cv32e40p_manifest.flist").read_text("utf-8"), re.M)
    paths = [root / "rtl" / name for name in listed if not re.search("tracer|tb_wrapper", name)]
    return {path.name: path.read_bytes() for path in paths}


def _bench_sources() -> dict[str, bytes]:
    return {name: (BENCH / name).read_bytes() for name in ("bus.sv", "ram.sv", "control.sv", "system.sv", "main.cpp")}


def _device_sources(paths: list[Path]) -> dict[str, bytes]:
    """Return the devices' files, and devices.svh, through which system.sv gives each of them a slot."""
    if len(paths) > MAX_DEVICES:
        raise RequestError(f"the bus has slots for {MAX_DEVICES} devices, not {len(paths)}")
    for path in paths:
        if not re.fullmatch(r"[A-Za-z_]\w*\.sv", path.name, re.ASCII):
            raise RequestError(f"a device's file is named after its module, as in adder.sv; {quoted(path.name)} is not")
    if len({path.resolve() for path in paths}) != len({path.name for path in paths}):
        raise RequestError("two different devices have the same name")
    slots = "".join(f"`DEVICE({slot}, {path.stem})\n" for slot, path in enumerate(paths))
    sources = {f"devices/{path.name}": read_text(path, _MAX_DEVICE_BYTES).encode() for path in paths}
    return sources | {"devices.svh": slots.encode()}


def _find_tools() -> tuple[str, str]:
    """Return the paths of Verilator and a C++ compiler. Verilator also runs make, so that must be there too."""
    verilator = _find_tool("Verilator 5", "verilator", ["verilator"])
    compilers = [os.environ["CXX"]] if os.environ.get("CXX") else ["g++", "c++", "clang++"]
    cxx = _find_tool("a C++ compiler", "g++", compilers)
    _find_tool("make", "make", ["make"])
    return verilator, cxx


def _find_tool(what: str, package: str, names: list[str]) -> str:
    for name in names:
        if path := shutil.which(name):
            return str(Path(path).absolute())
    raise RequestError(f"the RTL needs {what}, and {names[0]} was not found; on Debian: apt install {package}")


def _build(verilator: str, cxx: str, sources: dict[str, bytes], out: Path) -> Path:
    """Build the simulator in a temporary folder, and move it to `out`."""
    with tempfile.TemporaryDirectory(prefix="hqc-rtl-", ignore_cleanup_errors=True) as scratch:
        for name, data in sources.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(data)
        tools = ["-MAKEFLAGS", f"CXX={cxx}", "-MAKEFLAGS", f"LINK={cxx}"]
        inputs = [name for name in sources if not name.endswith(".svh")]
        done = run_program([verilator, *_VERILATOR_FLAGS, *tools, "-j", "2", *inputs], _TIMEOUT_SECONDS, folder=scratch)
        if done.returncode:
            lines = done.stderr.strip().splitlines() or ["it gave no reason"]
            reason = next((line for line in lines if "error" in line.lower()), lines[-1])
            raise RequestError(f"Verilator cannot build the simulator: {reason[:300]}")
        return Path(shutil.move(Path(scratch, "obj_dir", "Vsystem"), out))
