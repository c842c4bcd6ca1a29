"""This module has the options and the output of `hqc explain`, `hqc draw` and `hqc report`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from explorer import Request

Options = dict[str, Any]


def explain_options(command: ArgumentParser) -> None:
    command.add_argument("first", metavar="PLAN", nargs="?", help="a plan's text (default: the best predicted)")
    command.add_argument("other", metavar="OTHER", nargs="?", help="a second plan, to compare with it")
    command.add_argument("--pricing", action="store_true", help="print only the counts, prices and corrections")


def draw_options(command: ArgumentParser) -> None:
    command.add_argument("first", metavar="PLAN", nargs="?", help="a plan's text (default: the best predicted)")
    command.add_argument("--out", metavar="FILE", help="a .tex, .pdf, .svg or .png (default: TikZ on standard output)")


def report_options(command: ArgumentParser) -> None:
    command.add_argument("--out", metavar="FILE", default="report.html", help="the page (default: report.html)")
    command.add_argument("--artifact", metavar="DIR", help="a new folder for sources, logs and a script that rebuilds")
    command.add_argument("--top", type=int, metavar="K", help="how many plans to try (default: 5)")
    command.add_argument(
        "--lengths", type=_lengths, metavar="N,N", help="at which to compare the families (default: n/8 to 3n/2)"
    )
    command.add_argument("--no-kem", dest="kem", action="store_false", help="leave the whole KEM out")


def _lengths(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"must be ring lengths with commas between them, not {text!r}") from None


def _with_plan(request: Request, options: Options) -> Request:
    """Return the request with the plan that stands after the command's name, if one does."""
    from dataclasses import replace

    from hqcpy import RequestError

    if "first" not in options:
        return request
    if request.plan is not None:
        raise RequestError("give the plan either as PLAN or with --plan")
    return replace(request, plan=options["first"])


def explain(request: Request, options: Options) -> str:
    """Return a plan's whole explanation as text or, in any other style than "table", only its table of parts."""
    import explorer

    explained = explorer.explain(_with_plan(request, options), options.get("other"))
    table = explained.pricing if "pricing" in options else None
    if table is None and options["format"] == "table":
        return str(explained)
    for warning in explained.warnings:
        print(warning, file=sys.stderr)
    return explorer.export(explained.parts if table is None else table, options["format"])


def draw(request: Request, options: Options) -> str:
    """Return a plan's tree figure as TikZ, or write it to the file that --out names."""
    from explorer import save_tree, tikz_tree

    request = _with_plan(request, options)
    if "out" not in options:
        return tikz_tree(request)
    save_tree(request, options["out"])
    print(f"Wrote {options['out']}: {request}", file=sys.stderr)
    return ""


def report(request: Request, options: Options) -> str:
    """Write the report's files. Nothing goes to standard output."""
    from codegen import write_report

    write_report(request, **options)
    written = " and ".join(options[name] for name in ("out", "artifact") if name in options)
    print(f"Wrote {written}: {request}", file=sys.stderr)
    return ""
