"""Building the simulator, once for each set of sources and tools."""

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

from filelock import FileLock

from codegen.toolchain.cache import cache_folder
from codegen.toolchain.cancel import run_program
from hqcpy import RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text

BENCH = files(__package__) / "bench"
MOST_DEVICES = 15
_CORE_PACKAGE = "pythondata_cpu_cv32e40p"
_FLAGS = (
    *("--cc", "--exe", "--build", "--top-module", "system", "-O3", "--x-assign", "fast", "--x-initial", "0"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Wno-BLKANDNBLK", "--output-split", "0", "-MAKEFLAGS", "OPT_FAST=-O2"),
)
_MAX_DEVICE_BYTES = 16 << 20
_TIME_LIMIT = 1800  # seconds


def simulator_program(devices: Sequence[str | Path] = ()) -> Path:
    """Where it lies in the cache. Raises `RequestError` if something that it is built with is missing."""
    paths = [Path(device) for device in ([devices] if isinstance(devices, str | Path) else devices)]
    sources = _core() | _bench() | _devices(paths)
    verilator, cxx = _tools()
    versions = [run_program([tool, "--version"], _TIME_LIMIT).stdout for tool in (verilator, cxx)]
    key = sha256(repr((versions, platform.machine(), _FLAGS, sources)).encode()).hexdigest()
    program = cache_folder("simulators") / key
    with FileLock(program.with_suffix(".lock")):
        if not program.is_file():
            _build(verilator, cxx, sources, program.with_suffix(".part")).replace(program)
    return program


def _core() -> dict[str, bytes]:
    """In the order of the core's own list, without its tracer."""
    if not ((spec := find_spec(_CORE_PACKAGE)) and spec.origin):
        raise RequestError("the RTL of the CV32E40P is not installed; in a clone, run: pip install '.[rtl]'")
    root = Path(spec.origin).with_name("system_verilog")
    listed = re.findall(r"^\$\{DESIGN_RTL_DIR\}/(\S+)", (root / "cv32e40p_manifest.flist").read_text("utf-8"), re.M)
    paths = [root / "rtl" / name for name in listed if not re.search("tracer|tb_wrapper", name)]
    return {path.name: path.read_bytes() for path in paths}


def _bench() -> dict[str, bytes]:
    return {name: (BENCH / name).read_bytes() for name in ("bus.sv", "ram.sv", "control.sv", "system.sv", "main.cpp")}


def _devices(paths: list[Path]) -> dict[str, bytes]:
    if len(paths) > MOST_DEVICES:
        raise RequestError(f"the bus has slots for {MOST_DEVICES} devices, not {len(paths)}")
    for path in paths:
        if not re.fullmatch(r"[A-Za-z_]\w*\.sv", path.name, re.ASCII):
            raise RequestError(f"a device's file is named after its module, as in adder.sv; {quoted(path.name)} is not")
    if len({path.resolve() for path in paths}) != len({path.name for path in paths}):
        raise RequestError("two different devices have the same name")
    slots = "".join(f"`DEVICE({slot}, {path.stem})\n" for slot, path in enumerate(paths))
    sources = {f"devices/{path.name}": read_text(path, _MAX_DEVICE_BYTES) for path in paths} | {"devices.svh": slots}
    return {name: text.encode() for name, text in sources.items()}


def _tools() -> tuple[str, str]:
    verilator = _find("Verilator 5", "verilator", ["verilator"])
    cxx = _find("a C++ compiler", "g++", [os.environ["CXX"]] if os.environ.get("CXX") else ["g++", "c++", "clang++"])
    _find("make", "make", ["make"])
    return verilator, cxx


def _find(what: str, package: str, names: list[str]) -> str:
    for path in filter(None, map(shutil.which, names)):
        return str(Path(path).absolute())
    raise RequestError(f"the RTL needs {what}, and {names[0]} was not found; on Debian: apt install {package}")


def _build(verilator: str, cxx: str, sources: dict[str, bytes], out: Path) -> Path:
    with tempfile.TemporaryDirectory(prefix="hqc-rtl-", ignore_cleanup_errors=True) as scratch:
        for name, data in sources.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(data)
        tools = [word for name in ("CXX", "LINK") for word in ("-MAKEFLAGS", f"{name}={cxx}")]
        inputs = [name for name in sources if not name.endswith(".svh")]
        done = run_program([verilator, *_FLAGS, *tools, "-j", "2", *inputs], _TIME_LIMIT, folder=scratch)
        if done.returncode:
            lines = done.stderr.strip().splitlines() or ["it gave no reason"]
            reason = next((line for line in lines if "error" in line.lower()), lines[-1])
            raise RequestError(f"Verilator cannot build the simulator: {reason[:300]}")
        return Path(shutil.move(Path(scratch, "obj_dir", "Vsystem"), out))
