"""The examples in docstrings, in the manual and in the notebooks run."""

import doctest
import importlib
import inspect
import re
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
INDEX = ROOT / "notebooks" / "README.md"
PAGES = [ROOT / "README.md", INDEX, *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = sorted(path for package in ("hqcpy", "explorer", "codegen") for path in (ROOT / package).rglob("*.py"))
REFERENCE = (ROOT / "docs" / "python.md").read_text("utf-8")
PUBLIC_MODULES = re.findall(r"^## `([\w.]+)`$", REFERENCE, re.MULTILINE)
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

# The examples of these modules build whole KEMs, which takes too long for the usual tests.
SLOW_EXAMPLES = {"codegen.native.kem", "codegen.pqm4.export", "codegen.tuning.kem"}


def having(marker, paths):
    return [pytest.param(path, id=path.name) for path in paths if marker in path.read_text("utf-8")]


def modules_with_examples():
    modules = []
    for source in SOURCES:
        if ">>> " in source.read_text("utf-8"):
            name = ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            modules.append(pytest.param(name, marks=[pytest.mark.full] if name in SLOW_EXAMPLES else []))
    return modules


def has_example(module, name):
    """Return whether an example that runs uses a public name.

    The example is in the name's own docstring. A value of one of Python's types cannot have one, so its module serves.
    """
    value = getattr(module, name)
    owner = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    if owner.__module__.split(".")[0] in sys.stdlib_module_names:
        owner = module
    examples = doctest.DocTestParser().get_examples(owner.__doc__ or "")
    running = [example for example in examples if doctest.SKIP not in example.options]
    # Users get some classes only as results, so an example of a class need not spell its name.
    is_used = inspect.isclass(value) or any(re.search(rf"\b{name}\b", example.source) for example in running)
    return is_used and any(example.want for example in running)


@pytest.mark.parametrize("module", modules_with_examples())
def test_docstrings(module):
    result = doctest.testmod(importlib.import_module(module))
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("package", PUBLIC_MODULES)
def test_every_public_name_has_an_example(package):
    module = importlib.import_module(package)
    assert [name for name in module.__all__ if not has_example(module, name)] == []


@pytest.mark.parametrize("page", having("```python", PAGES))
def test_the_manual(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        assert "assert" in example
        exec(example, {})


@pytest.mark.parametrize("package", PUBLIC_MODULES)
def test_the_reference_lists_the_public_names(package):
    section = REFERENCE.split(f"## `{package}`\n")[1].split("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)))
    assert sorted(listed) == sorted(importlib.import_module(package).__all__)


@pytest.mark.parametrize("page", having("](", PAGES))
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)", re.sub("`[^`]*`", "", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_index_lists_every_notebook():
    assert [path.name for path in NOTEBOOKS if path.name not in INDEX.read_text("utf-8")] == []


@pytest.mark.notebook
@pytest.mark.parametrize("path", having("cells", NOTEBOOKS))
def test_notebooks(path, tmp_path):
    notebook = nbclient.execute(nbformat.read(path, as_version=4), cwd=tmp_path, timeout=600)
    assert any("image/png" in out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", []))
