"""`hqc explain`, `hqc report`, and the script in an artifact."""

import csv
import json
import re
import runpy
import shutil
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace

import pytest

from codegen import Measurement, beside_published, plot_profile, plot_published, profile, write_report
from codegen.emit.manifest import Manifest
from explorer import Request
from explorer.kit import INFINITY, W, toom
from hqc_cli import main
from hqc_cli.formats import show_measurement
from hqcpy import RequestError

RULES = """
from codegen import external
from explorer.kit import INFINITY, W, toom
KW = toom("KW", [0, W, INFINITY])
LEAF = external("LEAF", "c/leaf.c", "leaf", words=1)
"""
LEAF = """#include <stdint.h>
void leaf(uint32_t *c, const uint32_t *a, const uint32_t *b, void *work) {
    uint64_t sum = 0;
    for (int i = 0; i < 32; i++) sum ^= (uint64_t)(*b & -(*a >> i & 1)) << i;
    c[0] = (uint32_t)sum, c[1] = (uint32_t)(sum >> 32), (void)work;
}
"""
SMALL = ["report", "--n", "60", "--lengths", "30,60", "--top", "1"]


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    """It is moved, and all that it was made from is gone."""
    made, moved = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("moved") / "paper"
    (made / "c").mkdir()
    for name, text in {"<b>$a$.py": RULES, "c/leaf.c": LEAF, "core.csv": "operation;cycles\nload;3\n"}.items():
        (made / name).write_text(text)
    own = ["--rules", "<b>$a$.py", "--prices", "core.csv", "--plan", "KA2[unrolled](LEAF)", "--cflags", "-DX=<i>"]
    with chdir(made):
        assert main([*SMALL, *own, "--artifact", "paper"]) == 0
    assert (made / "report.html").read_bytes() == (made / "paper" / "report.html").read_bytes()
    shutil.move(made / "paper", moved)
    shutil.rmtree(made)
    return moved


def rebuild(artifact, out, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["rebuild.py", "--out", str(out)])
    runpy.run_path(str(artifact / "rebuild.py"))


def test_the_page_loads_nothing_and_keeps_names_as_text(artifact):
    page = (artifact / "report.html").read_text("utf-8")
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#][^"]*)', page)} == {"data:"}
    assert page.count("<img") == 4
    assert "&lt;b&gt;$a$.py" in page
    assert "-DX=&lt;i&gt;" in page
    assert "<i>" not in page


def test_the_page_opens_with_the_answer(artifact):
    page = (artifact / "report.html").read_text("utf-8")
    sections = re.findall(r'<section id="(.*?)"', page)
    assert (sections[0], sections[-2]) == ("answer", "accuracy")
    cycles = json.loads((artifact / "logs" / "mul-1.json").read_text())["cycles"]["mul"]
    assert f"takes {cycles:,} modelled cycles" in page.partition("<img")[0]
    assert "{LEAF}" in (artifact / "figures" / "winner.tex").read_text()


def test_an_artifact_names_no_path(artifact):
    files = [path for path in artifact.rglob("*") if path.is_file()]
    assert [path for path in files if bytes(artifact.parents[1]) in path.read_bytes()] == []


def test_the_script_rebuilds_the_tables(artifact, tmp_path, monkeypatch):
    rebuild(artifact, tmp_path / "again", monkeypatch)
    (row,) = csv.DictReader((tmp_path / "again" / "tables" / "plans.csv").read_text().splitlines())
    assert (row["plan"], row["rules"], row["kind"]) == ("KA2[unrolled](LEAF)", "KW LEAF", "modelled")
    assert int(row["cycles"]) == json.loads((artifact / "logs" / "mul-1.json").read_text())["cycles"]["mul"]


def test_the_script_notices_a_changed_figure(artifact, tmp_path, monkeypatch):
    table = shutil.copytree(artifact, tmp_path / "copy") / "tables" / "plans.tex"
    table.write_text(table.read_text().replace("\n1 &", "\n2 &"))
    with pytest.raises(SystemExit, match=r"differ from the artifact's: tables/plans\.tex$"):
        rebuild(tmp_path / "copy", tmp_path / "again", monkeypatch)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out mine.html", "is no report of hqc's"),
        ("--artifact mine", "exists already"),
        ("--out mine", "is a folder"),
        ("--out none/a.html", "not a folder that can be written"),
        ("--artifact new --out new/a.html", "lies outside it"),
        ("--lengths 0", "a ring length must be"),
        ("--artifact new --max-ram 1", "no plan fits"),
    ],
)
def test_a_refused_report_leaves_all_as_it_was(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine.html").write_text("mine")
    assert main([*SMALL, *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine", "mine.html"]
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_rules_with_no_file_cannot_go_into_an_artifact(tmp_path):
    request = Request(n=60, extra_rules=[toom("KW", [0, W, INFINITY])])
    with pytest.raises(RequestError, match="put them in a Python file"):
        write_report(request, tmp_path / "a.html", artifact=tmp_path / "paper")


def test_explain(capsys):
    assert main(["explain", "KA2(R16)", "KA3(R16)", "--n", "384"]) == 0
    assert "The plans part at 12 words" in capsys.readouterr().out
    assert main(["explain", "KA2(R16)", "--n", "384", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0].items() >= {"part": "R16", "calls": 3, "kind": "predicted"}.items()
    assert main(["explain", "R16", "--plan", "R16", "--n", "384"]) == 2


@pytest.fixture
def kem():
    cycles = {"keygen": 10, "encaps": 20, "decaps": 100}
    sizes = {"work_bytes": 8, "n": 17669, "level": 1, "revision": "v5.0"}
    manifest = Manifest(
        kind="kem", target="m4f", prefix="p", leakage="strict", plan=dict.fromkeys(cycles, "GAPS"), **sizes
    )
    functions = {"p_ka2_4": 30, "p_ka2_8_2": 30, r"$\odd$": 40}
    own = {name: {"calls": 1, "cycles": each, "stack": 0, "flash": 2} for name, each in functions.items()}
    return Measurement("modelled", "cc", cycles, 1, 2, 3, own, manifest)


def test_a_kems_profile(kem):
    assert profile(kem)["share_percent"].to_dict() == {"ka2": 60, r"$\odd$": 40}
    figure = plot_profile(kem)
    assert [bar.get_width() for bar in figure.axes[0].patches] == [60, 40]
    assert figure._repr_png_()


def test_a_kem_beside_the_records(kem):
    decaps = beside_published(kem).query("operation == 'decaps'")
    assert list(zip(decaps["kind"], decaps["cycles"]))[:2] == [("modelled", 100), ("published", 8748583)]
    assert len(plot_published(kem).axes[0].patches) == 9
    with pytest.raises(RequestError, match="only for the rings of HQC"):
        beside_published(replace(kem, manifest=replace(kem.manifest, n=700)))


def test_a_kem_shows_its_three_operations(kem):
    rows = csv.DictReader(show_measurement(kem, "csv", profile=False).splitlines())
    assert {row["operation"]: int(row["cycles"]) for row in rows} == kem.cycles
    assert "By function in decaps" in show_measurement(kem, "table", profile=True)


@pytest.mark.full
def test_a_levels_artifact_rebuilds_in_another_process(tmp_path):
    request = Request(level=1)
    write_report(request, tmp_path / "a.html", artifact=tmp_path / "paper", top=1, lengths=[500], progress=False)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert {"stages", "sparse-winner", "sparse-pareto", "winner"} <= set(re.findall(r'<section id="(.*?)"', page))
    assert f"The fastest sparse product of weight {request.kem.parameters.w} that was built takes" in page
    subprocess.run([sys.executable, "paper/rebuild.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "rebuilt" / "tables" / "kem.tex").is_file()
