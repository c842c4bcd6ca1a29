"""Each command as one call of the library. It returns what goes to standard output."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import hqcpy
from hqc_cli import pqm4, seeing
from hqc_cli.formats import show_frame, show_measurement, show_record, show_rows

if TYPE_CHECKING:
    from explorer import Request

Options = dict[str, Any]


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _request(options: Options) -> Request:
    from explorer import Request

    return Request(**{field.name: options.pop(field.name) for field in fields(Request) if field.name in options})


def _explore(options: Options) -> str:
    from explorer import explore

    style, request = options.pop("format"), _request(options)
    on_path = f" on the path {request.priced_path}" * bool(request.priced_path)
    caption = f"{request}\nPredicted cycles of one product{on_path}, and bytes."
    caption += " keygen, encaps and decaps count their products alone." * bool(request.level)
    table = explore(request, **options)
    if weight := table.attrs.get("crossover"):
        caption += f"\nCrossover: weight {weight:,} is the least at which a dense plan is faster than the sparse ones."
    elif "crossover" in table.attrs:
        caption += "\nNo crossover: no dense plan within the limits is faster, at any weight up to n or 32,768."
    return show_frame(table, caption, style)


def _tune(options: Options) -> str:
    from codegen import tune

    style, request = options.pop("format"), _request(options)
    table = tune(request, **options)
    if "out" in options:
        _say(f"Wrote the winner to {options['out']}")
    kind = table.attrs["kind"] + (f" on {table.attrs['host']}" if "host" in table.attrs else "")
    caption = f"{request}\nCycles of one product, predicted and {kind}; bytes as built by {table.attrs['compiler']}."
    return show_frame(table, caption, style)


def _generate(options: Options) -> str:
    from codegen import generate

    style, request = options.pop("format"), _request(options)
    options.pop("jobs", None)  # one plan is built at a time
    measurement = generate(request, **options)
    _say(f"Wrote {options['out']}: {request}")
    return show_measurement(measurement, style, profile=False)


def _generate_kem(options: Options) -> str:
    from codegen import generate_kem
    from codegen.report.records import beside_records
    from explorer.tables.text import FOR_READING

    if "level" not in options:
        raise hqcpy.RequestError("a KEM needs a --level: 1, 3 or 5")
    if "plan" in options:  # a request would read it for a dense product
        options = dict.fromkeys(("keygen_plan", "encaps_plan", "decaps_plan"), options.pop("plan")) | options
    style, request = options.pop("format"), _request(options)
    options.pop("jobs", None)
    measurement = generate_kem(request, **options)
    _say(f"Wrote {options['out']}: {request}")
    text = show_measurement(measurement, style, profile=False)
    if style in FOR_READING and not measurement.host:
        caption = f"Our modelled cycles, and the fewest that were published for a {request.target_chip.core} board:"
        text += "\n" + show_rows(beside_records(measurement), caption, style)
    return text


def _measure(options: Options) -> str:
    from codegen import Measurement
    from codegen.dispatch import measure_on

    style = options.pop("format")
    options.pop("jobs", None)
    outcome = measure_on(**options)
    if isinstance(outcome, Measurement):
        return show_measurement(outcome, style, profile=True)
    return pqm4.show_report(outcome, style)


def _refit(options: Options) -> str:
    from explorer import refit

    style, out = options.pop("format"), options.pop("out")
    prices, table = refit(**options)
    prices.save(out)
    _say(f"Wrote {out}: give it to --prices")
    return show_frame(table, "Cycles as you measured them, and as predicted before and after the fit.", style)


def _xor(options: Options) -> str:
    from explorer import xor_program

    program = xor_program(**options)
    shape = f"{len(program.matrix)} by {program.width}"
    cost = f"{program.xors} XORs, {program.instructions} instructions"
    return f"/* y ^= M x for a {shape} matrix, checked: {cost}. Overwrites x. */\n{program}"


def _kat_write(options: Options) -> str:
    kem = hqcpy.HQC(options.pop("level"), options.pop("revision"))
    if "out" in options:
        _say(f"Wrote {hqcpy.write_kat(kem, options.pop('out'), **options)}: {kem}")
        return ""
    text = hqcpy.kat_text(kem, **options)
    _say(str(kem))
    return text


def _kat_check(options: Options) -> str:
    style = options.pop("format")
    report = hqcpy.check_kat(**options)
    kem = hqcpy.HQC(report.level, report.revision)
    return f"{kem}: all {report.records} records agree\n" if style == "table" else show_record(asdict(report), style)


COMMANDS: dict[str, Callable[[Options], str]] = {
    "explore": _explore,
    "tune": _tune,
    "generate mul": _generate,
    "generate kem": _generate_kem,
    "measure": _measure,
    "export pqm4": pqm4.export_scheme,
    "export firmware": pqm4.export_firmware,
    "refit": _refit,
    "explain": lambda options: seeing.explain(_request(options), options),
    "report": lambda options: seeing.report(_request(options), options),
    "xor": _xor,
    "kat write": _kat_write,
    "kat check": _kat_check,
}
