"""Tables and tree figures compile, and stay within the pages of LNCS. TeX itself is the judge."""

import random
import re
import shutil
import string
import subprocess

import pandas as pd
import pytest

from explorer import Request, enumerate_plans, export, published, tikz_tree

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, booktabs and TikZ")

LONG_PLAN = (
    "TC4[looped]@113-1802,110-111 TC4[cut=29,looped]@112 TC3[cut=12]@33 TC3[looped]@32,29-30,26 KA2@31,16,11-13,9 "
    "TC3@28 TC3[cut=10,looped]@27 KA5@25,15 KA5[looped]@10,5 KA2[unrolled]@7-8 KA3[looped]@6 WIN[unrolled]@1-2"
)
NESTED_PLAN = "KA2[unrolled](KA2[unrolled](KA2(R16)),KA3[looped](KA2(R16)))"


def overfull(body, folder, packages="booktabs"):
    """Compile the body on pages of 122 by 193 mm, and return TeX's complaints."""
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\textwidth=122mm\textheight=193mm"
    (folder / "a.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    return re.findall(r"Overfull.*", done.stdout)


@pytest.fixture
def wide():
    counts = {f"operation_{i}": [1_234_567 + 1000 * i + row for row in range(85)] for i in range(20)}
    plans = [LONG_PLAN, NESTED_PLAN, "R16", "R16", "R16"] * 17
    return pd.DataFrame({"plan": plans} | counts, index=pd.RangeIndex(1, 86, name="rank"))


def test_a_table_that_is_too_wide_is_noticed(tmp_path):
    assert overfull(rf"\begin{{tabular}}{{l}}{LONG_PLAN}\end{{tabular}}", tmp_path)


def test_long_plans_and_wide_frames_fit(wide, tmp_path):
    tables = [wide, wide.set_index("plan").head(5), wide.head(3).set_index(list(wide.columns[:9])), published()]
    assert overfull("".join(export(table, "latex") for table in tables), tmp_path) == []


def test_a_split_table_has_every_figure_once_and_in_the_row_of_its_key(wide):
    rows = re.findall(r"^(\d+) & (.*) \\\\$", export(wide.drop(columns="plan"), "latex"), re.MULTILINE)
    for rank, figures in wide.drop(columns="plan").iterrows():
        found = [cell for key, cells in rows if int(key) == rank for cell in cells.split(" & ")]
        assert found == [f"{figure:,}" for figure in figures]


def test_rows_that_have_no_key_are_numbered(wide):
    text = export(wide.head(5).reset_index(drop=True), "latex")
    assert text.count("\n5 & ") == text.count(r"\begin{tabular}") > 1


def test_any_text_fits(tmp_path):
    rng = random.Random(0)
    characters = string.printable + "éÆß名"

    def text():
        alphabet = rng.choice([characters, rng.choice(characters), rng.sample(characters, 3)])
        return "".join(rng.choices(alphabet, k=rng.choice([1, 5, 12, 30, 90])))

    tables = [pd.DataFrame({f"{text()}{i}": [text()] for i in range(rng.randint(1, 9))}) for _ in range(60)]
    tables += [pd.DataFrame({"x": [character * 150]}) for character in characters]
    assert overfull("".join(export(table, "latex", caption=text()) for table in tables), tmp_path) == []


def test_a_table_compiles_in_a_float_and_without_booktabs(wide, tmp_path):
    table = export(wide.iloc[:3, :3], "latex")
    assert r"\toprule" in table
    assert overfull(rf"\begin{{table}}\centering\caption{{A}}{table}\end{{table}}", tmp_path, "ifthen") == []


def test_a_listing_with_counts_fits_and_its_cells_are_drawn(tmp_path):
    listing = enumerate_plans(Request(n=1000, only="KA2,TC3,R16"), 2)
    assert overfull(export(listing, "latex") + tikz_tree(listing["plan"].iloc[0]), tmp_path, "booktabs,tikz") == []


def test_trees_fit_a_column(tmp_path):
    requests = [
        Request(n=3000, plan="TC4@50-999 TC3@20-49 KA2@7-19,4,2 KA3@6,3 KA5@5 R16@1"),
        Request(n=1100, plan="CRT(R16)"),
    ]
    body = "".join(rf"\noindent\parbox{{84mm}}{{{tikz_tree(request)}}}\par" for request in requests)
    assert overfull(body, tmp_path, "tikz") == []
