"""Laying out a file by a Jinja template. Templates decide the layout and the words, never the arithmetic."""

import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import jinja2

from explorer.model.program.passes import as_comment

_INITIALIZER_COLUMNS = 108


class Renderer(Protocol):
    """`render`, with the folder of a target's own templates already chosen."""

    def __call__(self, template: str, /, **context: object) -> bytes: ...


def render(template: str, overrides: Path | None = None, /, **context: object) -> bytes:
    """Render a template of codegen/templates/. Where the folder `overrides` has one of the same name, that wins."""
    return _environment(overrides).get_template(template).render(context).encode()


@cache
def _environment(overrides: Path | None) -> jinja2.Environment:
    loaders: list[jinja2.BaseLoader] = [jinja2.PackageLoader("codegen")]
    if overrides:
        loaders.insert(0, jinja2.FileSystemLoader(overrides))
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = as_comment
    environment.filters["initializer"] = _initializer
    return environment


def _initializer(values: Sequence[Any]) -> str:
    """Return a C initializer for numbers, or for rows of them to any depth."""
    if isinstance(values[0], int):
        lines = textwrap.wrap(", ".join(map(str, values)), _INITIALIZER_COLUMNS)
    else:
        lines = ",\n".join(map(_initializer, values)).splitlines()
    if len(lines) == 1:
        return "{" + lines[0] + "}"
    return "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"
