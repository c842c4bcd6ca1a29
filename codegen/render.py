"""Laying out a file by one of the templates."""

from functools import cache

import jinja2

from explorer.program.passes import as_comment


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
    return environment
