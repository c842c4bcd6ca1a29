"""Laying out a file by one of the templates."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from explorer.model.program.passes import as_comment


def render(template: str, /, **context: object) -> bytes:
    return _environment().get_template(template).render(context).encode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("codegen"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = as_comment
    environment.filters["initializer"] = _initializer
    return environment


def _initializer(values: Sequence[Any]) -> str:
    """Numbers, or rows of them to any depth, in C's braces."""
    if isinstance(values[0], int):
        lines = textwrap.wrap(", ".join(map(str, values)), 108)
    else:
        lines = ",\n".join(map(_initializer, values)).splitlines()
    return "{" + lines[0] + "}" if len(lines) == 1 else "{\n" + textwrap.indent("\n".join(lines), "    ") + "\n}"
