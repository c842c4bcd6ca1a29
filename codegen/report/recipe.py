"""artifact.json and inputs/: all that it takes to ask a report's question again, on another machine."""

from __future__ import annotations

import ast
import json
import platform
import re
from contextlib import chdir, suppress
from dataclasses import asdict, dataclass
from importlib import metadata
from inspect import signature
from pathlib import Path
from typing import Any

from explorer import Request
from hqcpy import RequestError
from hqcpy.errors import quoted
from hqcpy.files import read_text
from hqcpy.version import VERSION

NAME = "artifact.json"
FORMAT = 1
INPUTS = "inputs"
_MAX_BYTES = 1 << 20
_SOURCE_BELOW = re.compile(r"(\./)?(\w[\w .-]*/)*\w[\w .-]*\.[cS]")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    format: int = FORMAT
    options: dict[str, Any]  # of the request. Its files are named as they lie in inputs/
    lengths: list[int] | None
    cc: str | None
    cflags: str
    compiler: str  # as it describes itself, with its flags
    sources: list[str]
    versions: dict[str, str]

    def to_json(self) -> bytes:
        return (json.dumps(asdict(self), indent=2) + "\n").encode()

    @classmethod
    def read(cls, folder: Path) -> Recipe:
        text = read_text(path := folder / NAME, _MAX_BYTES)
        try:
            if (found := (data := json.loads(text))["format"]) == FORMAT:
                signature(Request).bind(**data["options"])
                return cls(**data)
        except (ValueError, TypeError, KeyError) as error:
            raise RequestError(f"{path} is damaged: {error}") from None
        raise RequestError(f"{path} has format {quoted(found)}; this version reads format {FORMAT}")


def options_of(request: Request) -> dict[str, Any]:
    """Those that were given, as JSON holds them."""
    files = {"extra_rules": request.rules_option.get("rules"), "prices": request.prices and "prices.json"}
    return {name: value for name, value in (request.plain_options | files).items() if value}


def inputs_of(request: Request) -> dict[str, bytes]:
    """The prices, the file of rules, and the C or assembly that it names by relative paths."""
    inputs = {"prices.json": request.price_table.to_json().encode()} if request.prices else {}
    if rules := request.rules_file:
        inputs[rules.name] = rules.read_bytes()
        texts = {str(node.value) for node in ast.walk(ast.parse(inputs[rules.name])) if isinstance(node, ast.Constant)}
        for name in filter(_SOURCE_BELOW.fullmatch, texts):
            if found := [path for path in (Path(name), rules.parent / name) if path.is_file()]:
                inputs[name] = found[0].read_bytes()
    elif request.own_rules:
        raise RequestError("an artifact must hold your rules: put them in a Python file, and give that as extra_rules")
    return inputs


def request_in(folder: Path, options: dict[str, Any]) -> Request:
    """The file of rules runs in inputs/, where it finds what it names."""
    inputs = folder.absolute() / INPUTS
    files: dict[str, Any] = {name: inputs / options[name] for name in ("extra_rules", "prices") if name in options}
    with chdir(inputs if inputs.is_dir() else folder):
        return Request(**options | files)


def versions() -> dict[str, str]:
    return {"hqc-toolkit": VERSION, "Python": platform.python_version()} | dependencies()


def dependencies() -> dict[str, str]:
    """The version of each package that the toolkit always needs."""
    found = {}
    with suppress(metadata.PackageNotFoundError):  # it runs from a clone that is not installed
        for requirement in metadata.requires("hqc-toolkit") or []:
            if ";" not in requirement:
                with suppress(metadata.PackageNotFoundError):
                    name = re.split(r"[^\w.-]", requirement)[0]
                    found[name] = metadata.version(name)
    return found
