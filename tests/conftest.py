import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HQC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("HQC_TESTS_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"no test may be skipped here: {report.longrepr}"
    return report


def _tool(name, package):
    return shutil.which(name) or pytest.skip(f"needs {name} (Debian: {package})")


@pytest.fixture
def arm_gcc():
    return _tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")


@pytest.fixture
def riscv_gcc():
    return _tool("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf")


@pytest.fixture
def verilator(tmp_path_factory):
    """Parallel workers share their simulators."""
    simulators = Path(os.environ["HQC_CACHE_DIR"], "simulators")
    if "PYTEST_XDIST_WORKER" in os.environ and not simulators.exists():
        (shared := tmp_path_factory.getbasetemp().parent / "simulators").mkdir(exist_ok=True)
        simulators.symlink_to(shared)
    return _tool("verilator", "verilator")


@pytest.fixture
def qemu():
    return _tool("qemu-system-arm", "qemu-system-arm")


@pytest.fixture
def valgrind():
    return _tool("valgrind", "valgrind")


@pytest.fixture
def make():
    return _tool("make", "make")


@pytest.fixture
def cmake():
    return _tool("cmake", "cmake")


@pytest.fixture
def host_gcc():
    return _tool("gcc", "gcc")


@pytest.fixture(params=["clang", "gcc"])
def cc(request):
    """The built-in compiler, then GCC for Arm."""
    return None if request.param == "clang" else request.getfixturevalue("arm_gcc")
