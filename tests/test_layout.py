"""Imports run one way, and heavy packages are imported late."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["hqcpy", "explorer", "codegen", "hqc_cli"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from (name.split(".")[0] for name in names)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_no_package_imports_one_above_it(layer):
    used = {name for path in (ROOT / layer).rglob("*.py") for name in imported(path)}
    assert layer in used
    assert used.isdisjoint(LAYERS[LAYERS.index(layer) + 1 :])


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import hqc_cli", {"numpy", "hqcpy"}),
        ("import hqcpy, explorer, codegen", {"pandas", "numba", "matplotlib", "galois", "unicorn"}),
    ],
)
def test_heavy_packages_are_imported_late(code, absent):
    done = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert "sys" in done.stdout.split()
    assert absent.isdisjoint(done.stdout.split())
