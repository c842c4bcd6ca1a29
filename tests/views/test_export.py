"""Frames leave with their provenance, and what users call things stays text."""

import csv
import json
from html.parser import HTMLParser

import pandas as pd
import pytest

from explorer import Request, explore, export, published
from hqcpy import RequestError

NAMES = [
    "<script>alert(1)</script> &amp;",
    r"\input{missing} 100% $x_1^2$ #~ {",
    "=1+1",
    "@SUM(A1)",
    "a|b\r\n| **c** [d](e) `f`",
    "[1pt] -- é β 名",
    "# title",
]


@pytest.fixture
def hostile():
    table = pd.DataFrame({"name": NAMES} | {name: range(len(NAMES)) for name in NAMES})
    table.attrs.update(kind="measured", compiler=NAMES[0], board=NAMES[1] + "\n\\undefined")
    return table


@pytest.fixture
def table():
    return explore(Request(level=1, plan="TC3@20-553 KA2@2-19 R16@1"))


@pytest.mark.parametrize("style", ["table", "markdown", "latex", "html"])
def test_a_caption_gives_kind_and_provenance(table, style):
    text = export(table[["predicted", "plan"]].head(1), style)
    for part in ("HQC-1, revision v5.1", "target m4f", "Predicted figures", f"{table['predicted'][1]:,}"):
        assert part in text


def test_columns_give_kind_and_provenance(table):
    (flat,), (row,) = csv.DictReader(export(table, "CSV").splitlines()), json.loads(export(table, "json"))
    assert (flat["kind"], flat["plan"], int(flat["ram"])) == ("predicted", str(table["plan"][1]), row["ram"])


def test_frames_display_with_their_provenance(table):
    assert "Predicted figures" in table.sort_values("ram")[["plan"]]._repr_html_()
    assert all("<table" in each._repr_html_() for each in (table.iloc[:0], published(), table.describe()))
    with pd.option_context("display.max_rows", 1):
        assert "Predicted figures" in table._repr_html_()


def test_a_column_has_one_form():
    table = pd.DataFrame({"ratio": [1.6, 1.25], "rate": [2e-40, 1 / 3], "change": [0, 1000], "x_percent": [-0.01, 2]})
    cells = [line.split() for line in export(table).splitlines()[2:]]
    assert cells == [["1.60", "2e-40", "0", "0.0"], ["1.25", "0.3333", "+1,000", "2.0"]]


def test_gaps_stay_gaps():
    rows = json.loads(export(published(), "json"))
    assert all([row["cycles"], row["saving_percent"], row["words"]].count(None) == 2 and row["source"] for row in rows)
    assert {type(row["cycles"]) for row in rows} == {int, type(None)}
    assert "nan" not in export(published(), "markdown")


def test_names_stay_text_in_html(hostile):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(export(hostile, "html"))
    assert "script" not in tags
    assert texts.count(NAMES[0]) == 2


def test_names_stay_text_in_csv(hostile):
    lines = list(csv.reader(export(hostile, "csv").splitlines()))
    assert len(lines) == 1 + len(NAMES)
    assert not [cell for line in lines for cell in line if cell.startswith(("=", "+", "-", "@"))]
    assert lines[3][0] == "'=1+1"


def test_names_stay_text_in_markdown(hostile):
    lines = export(hostile, "markdown", caption="# one\n1. two").splitlines()
    assert lines[:2] == [r"\# one", r"1\. two"]
    bare = [line.replace("\\\\", "") for line in lines[3:]]
    assert [line.replace(r"\|", "").count("|") for line in bare] == [len(NAMES) + 2] * (len(NAMES) + 2)
    assert all(line.count(mark) == line.count("\\" + mark) for line in bare for mark in "<*[`$")


def test_names_stay_text_in_latex(hostile):
    body = [line for line in export(hostile, "latex").splitlines() if not line.startswith("%")]
    assert r"\textbackslash{}input\{missing\} 100\% \$x\_1\^{}2\$" in "".join(body).replace(r"\allowbreak{}", "")
    assert not [line for line in body if r"\input" in line or r"\undefined" in line or line.lstrip().startswith("[")]


def test_refusals(table):
    with pytest.raises(RequestError, match="unknown format 'pdf'"):
        export(table, "pdf")
    with pytest.raises(RequestError, match="no rows"):
        export(table.iloc[:0])
    with pytest.raises(RequestError, match="two columns named 'ram'"):
        export(table[["ram", "ram"]])
