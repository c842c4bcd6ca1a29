"""From the options of the commands to what they print."""

import argparse
import csv
import json

import pytest

from codegen.pqm4 import run
from hqc_cli import pqm4
from hqc_cli.commands import COMMANDS
from hqcpy import RequestError


def parsed(add_options, *words):
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    add_options(parser)
    return vars(parser.parse_args(list(map(str, words))))


def measure(folder, style, *words):
    options = parsed(pqm4.measure_options, *words) | {"folder": folder, "format": style}
    return COMMANDS["measure"](options)


def test_the_plain_model_runs_our_checks_and_no_programs(product):
    assert "all checks passed" in measure(product[0], "table", "--on", "Model")


def test_formats_show_the_same_figures(product, tmp_path):
    folder, plain = product
    record = json.loads(measure(folder, "json", "--programs", "speed,stack", "--iterations", 2))
    assert (record["kind"], record["ram"], record["flash"]) == ("modelled", plain.ram, plain.flash)
    (log := tmp_path / "log").write_text(run(folder).log)
    (row,) = csv.DictReader(measure(folder, "csv", "--on", "serial", "--log", log).splitlines())
    assert (int(row["cycles"]), row["kind"]) == (record["cycles"]["mul"], "modelled")
    for style in ("table", "markdown", "latex"):
        text = measure(folder, style, "--log", log)
        assert all(part in text for part in (f"{record['cycles']['mul']:,}", "modelled", "passed test"))
    with pytest.raises(RequestError, match="--port does not go with it"):
        measure(folder, "table", "--log", log, "--port", "COM3")


def test_qemu_says_why_it_has_no_cycles(product, qemu):
    assert "Emulated, so no cycles" in measure(product[0], "table", "--on", "qemu")


def test_writing_an_image(product, tmp_path):
    options = parsed(pqm4.firmware_options, product[0], "--board", "STM32F4Discovery", "--out", tmp_path / "a.bin")
    assert "test, testvectors, speed, stack" in pqm4.export_firmware(options)
    assert b"hqc-harness stm32f4discovery" in (tmp_path / "a.bin").read_bytes()
