"""Whatever text one of our parsers gets, it gives a result or one of the toolkit's two errors, in one line.

Random text would rarely get past a parser's first check. So each input is a valid sample with a few random edits.
"""

import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codegen import pqm4
from codegen.emit.manifest import Manifest
from explorer import Prices, Request, parse_plan, refit
from explorer.platform.chips import Chip
from explorer.pricing.prices import stored_prices
from hqcpy import CheckFailed, RequestError
from hqcpy.kat.records import parse

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "tests" / "release" / "files"
ROUND = "keypair cycles:\n10\nencaps cycles:\n20\ndecaps cycles:\n30\nOK KEYS\n"
HASHING = "keypair hash cycles:\n1\nencaps hash cycles:\n2\ndecaps hash cycles:\n3\n"
BENCHMARKS = """Speed Evaluation
Scheme,Implementation,Key Generation [cycles] (mean),Encapsulation [%],.text [bytes]
toy (2 executions),m4f,1001,12.5,900
"""
TOKEN = re.compile(r'"[^"\n]*"|\w+|.', re.DOTALL)
AWKWARD = [
    *["", "0", "-1", "1.5", "1e999", "NaN", "9" * 20, "9" * 5000, "\u00b2", "\u0663", "true", "null", "[]", "{}", '""'],
    *['"a\\nb"', "[" * 2000, "KA2(" * 2000, "format " + "9" * 5000, *"\n\r\0\t\u2028\ufeff\"'\\,;:=#@+-()[]{}"],
]


def plan(path):
    parse_plan(path.read_text("utf-8"), 600)


def prices(path):
    request = Request(n=64, plan="R16", prices=path)
    request.predict(request.given_plan)


def results(path):
    pqm4.read_results(path, kind="measured")


def manifest(path):
    Manifest.read(path.parent)


def small_price_table():
    tables = stored_prices("m4f").tables
    return Prices({group: tables[group] for group in ("inline", "unrolled", "looped")}, "m4f").to_json()


# Each entry has the name of a file, a valid sample of it, and a function that reads the file.
PARSERS = {
    "nested plan": ("plan.txt", "TC3[looped](KA2[cut=4](R16))", plan),
    "plan by lengths": ("plan.txt", "TC3@10-99 KA2@2-9 R16@1", plan),
    "sheet of prices": ("prices.csv", 'format 1\noperation;cycles;note\nmultiply;4,5;"slow"\nload;2;\n', prices),
    "sheet of measurements": ("measured.csv", "n,weight,plan,cycles\n100,,R16,900\n", refit),
    "price table": ("prices.json", small_price_table(), prices),
    "log": (
        "log.txt",
        f"09:41:07 > {'=' * 26}\n{ROUND}+\n#\n",
        lambda path: pqm4.read_log(RELEASED / "kem", path, board="nucleo-l4r5zi"),
    ),
    "file of results": ("result", HASHING + ROUND, results),
    "sheet of results": ("benchmarks.csv", BENCHMARKS, results),
    "known answers": (
        "file.rsp",
        f"# HQC\ncount = 0\nseed = {'0A' * 48}\npk = 01\nsk = 02\nct = 03\nss = 04\n",
        lambda path: parse(path.read_text("utf-8")),
    ),
    "manifest of a product": ("manifest.json", (RELEASED / "m4f" / "manifest.json").read_text("utf-8"), manifest),
    "manifest of a KEM": ("manifest.json", (RELEASED / "kem" / "manifest.json").read_text("utf-8"), manifest),
    "chip": (
        "chip.toml",
        (ROOT / "explorer" / "data" / "chips" / "x86-64.toml").read_text("utf-8"),
        lambda path: Chip.from_toml("mine", path.read_text("utf-8")),
    ),
}


@st.composite
def edited(draw, sample):
    """Replace up to three tokens of the sample, each by an awkward one, by another of its own, or by any short text."""
    tokens = TOKEN.findall(sample)
    positions = st.sampled_from([index for index, token in enumerate(tokens) if token != " "])
    replacements = st.sampled_from(AWKWARD) | st.sampled_from(sorted(set(tokens)))
    replacements |= st.lists(st.integers(0, 0x2FF).map(chr), max_size=3).map("".join)
    for position, replacement in draw(st.lists(st.tuples(positions, replacements), min_size=1, max_size=3)):
        tokens[position] = replacement
    return "".join(tokens)


@pytest.mark.parametrize("examples", [50, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize(("name", "sample", "read"), PARSERS.values(), ids=PARSERS)
def test_any_text_gives_a_result_or_one_line(name, sample, read, examples, tmp_path):
    path = tmp_path / name
    path.write_bytes(sample.encode())
    read(path)

    @settings(max_examples=examples)
    @example("")
    @example("a = " + "[" * 2000)
    @example("format " + "9" * 5000)
    @given(edited(sample))
    def check(text):
        path.write_bytes(text.encode())
        try:
            read(path)
        except (RequestError, CheckFailed) as error:
            assert len(str(error).splitlines()) == 1

    check()
