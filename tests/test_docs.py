"""The examples in docstrings, in the manual and in the notebooks run."""

import doctest
import importlib
import re
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted(path for package in ("hqcpy", "explorer", "codegen") for path in (ROOT / package).rglob("*.py"))


def having(marker, paths):
    return [pytest.param(path, id=path.name) for path in paths if marker in path.read_text("utf-8")]


@pytest.mark.parametrize("source", having(">>> ", SOURCES))
def test_docstrings(source):
    result = doctest.testmod(importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts)))
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("page", having("```python", PAGES))
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        assert "assert" in example
        exec(example, {})


@pytest.mark.parametrize("package", ["hqcpy", "explorer", "explorer.kit", "codegen", "codegen.pqm4"])
def test_the_reference_lists_the_public_names(package):
    section = (ROOT / "docs" / "python.md").read_text("utf-8").split(f"## `{package}`\n")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)))
    assert sorted(listed) == sorted(importlib.import_module(package).__all__)


@pytest.mark.parametrize("page", having("](", PAGES))
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", re.sub("`[^`]*`", "", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.notebook
@pytest.mark.parametrize("path", having("cells", sorted((ROOT / "notebooks").glob("*.ipynb"))))
def test_notebooks(path, tmp_path):
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600)
    assert any("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))
