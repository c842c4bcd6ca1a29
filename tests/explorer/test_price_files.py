"""The user's price tables, and prices fitted to measurements."""

import json
import os
from dataclasses import replace

import pytest

from explorer import Prices, Request, datasheet, explore, refit
from explorer.pricing.prices import stored_prices
from explorer.tables.sheets import decimal, ungrouped
from hqc_cli import main
from hqcpy import RequestError


def predicted(prices, plan="KA2(R16)", n=640):
    request = Request(n=n, plan=plan, prices=prices)
    return request.predict(request.given_plan)


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    return path


def test_a_price_is_paid_for_each_operation(tmp_path):
    cheap, dear = (predicted(saved(tmp_path, f"operation,cycles\nmultiply,{cycles}\n")) for cycles in (1, 5))
    assert dear.cycles - cheap.cycles == 4 * 3 * 10 * 10 * 16  # three products of ten words, of 16 multiplications
    assert dear[2:] == predicted(None)[2:]


def test_what_a_sheet_does_not_list_stays(tmp_path):
    assert predicted(saved(tmp_path, "operation,cycles\nlayer,0\n")) == predicted(None)


def test_a_slow_multiplier_changes_the_winner(tmp_path):
    def winner(prices):
        return str(explore(Request(n=640, prices=prices), top=1)["plan"].iloc[0])

    assert "R16" in winner(None)
    assert "R16" not in winner(saved(tmp_path, "operation,cycles\nmultiply,32\n"))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Operation;Cycles\r\nMULTIPLY;4,5\r\nLoad;2\r\n", "utf-8-sig"),
        ("My core, revision B\n\nnote\tCYCLES (each)\toperation\n\n\t4.5\tmultiply\né\t2,0\tload\n\t\t\n", "utf-16"),
        ('hqc prices, format 1\noperation,cycles,\n multiply , "4,50",\n# slow\nload,2,café\n', "cp1252"),
    ],
)
def test_sheets_as_people_save_them(tmp_path, text, encoding):
    plain = predicted(saved(tmp_path, "operation,cycles\nmultiply,4.5\nload,2\n"))
    assert predicted(saved(tmp_path, text, encoding)) == plain


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row of headings with operation and cycles"),
        ("operation,cycles\n", "no rows"),
        ("operation,cycles\n\nmul,1\n", "line 3: unknown operation 'mul'"),
        ("operation,cycles\n#REF!,1\n", "line 2: unknown operation"),
        ("operation,cycles\nalu,-1\n", "line 2: expected a number"),
        ("operation,cycles\nalu,nan\n", "line 2: expected a number"),
        ("operation,cycles\nalu,\n", "line 2: there is no value for cycles"),
        ("operation,cycles\nalu,1,5\n", "line 2: there are more cells than headings"),
        ("operation,cycles\nalu,1\nalu,2\n", "line 3: alu has had another price"),
        ('operation;cycles;note\nload;2;"slow\nalu;3;x\n', "line 3: unexpected end"),
        ("operation,cycles,note\nload,2,5\n", "line 2: 2,5 may be one number"),
        ("operation,cycles (k)\nload,2\n", "no row of headings"),
        ("operation,cycles,cycles\nalu,1,2\n", "column cycles twice"),
        ("format 2\noperation,cycles\nalu,1\n", "line 1: it has format 2"),
        ('{"format": 1,\n"groups": }', "not JSON.*line 2"),
        ('{"format": 1, "groups": {}}', "groups has no 'inline'"),
        (stored_prices("m4").to_json().replace('"alu"', '"add"'), "must map some of alu.*see 'add'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(RequestError, match=f"sheet.csv.*{cause}"):
        predicted(saved(tmp_path, text))


@pytest.mark.parametrize("cell", ["1234567", "1,234,567", "1.234.567", "1 234 567", "1'234'567", "1.234.567,0"])
def test_cycles_with_marks_between_their_digits(cell):
    assert decimal(ungrouped(cell)) == 1234567


def test_a_refit_recovers_a_slower_bus(tmp_path):
    data = json.loads(stored_prices("m4f").to_json())
    for group in data["groups"].values():
        group["cycles"]["load"] = 2 * group["cycles"].get("load", 0)
    truth = Prices.from_json(json.dumps(data))
    plans = ["R16", "WIN", "BIT", "KA2(WIN)", "TC3(KA2(R16))", "KA3[looped](R16)", "FAFFT", "TC4(KA2(KA2(R16)))"]
    lines = [f'{n};"{plan}";{predicted(truth, plan, n).cycles}' for n in (700, 4000) for plan in plans]
    prices, table = refit(saved(tmp_path, "\n".join(["N;Plan;Cycles", *lines])))
    assert table["error_percent"].abs().max() < 1 < 10 < (100 * (1 - table["before"] / table["measured"])).max()
    unseen = "KA2(KA2(WIN))", 2500
    assert predicted(prices, *unseen).cycles == pytest.approx(predicted(truth, *unseen).cycles, rel=0.01)


def test_the_command_writes_a_table_that_the_search_reads(tmp_path, capsys):
    before = Request(level=1, weight=66, plan="GAPS").candidates()[0].prediction.cycles
    sheet, out = saved(tmp_path, f"level,weight,plan,cycles\nHQC-1,66,GAPS,{2 * before}\n"), tmp_path / "board.json"
    assert main(["refit", str(sheet), "--out", str(out)]) == 0
    assert predicted(out).cycles == pytest.approx(2 * predicted(None).cycles, rel=0.001)
    assert main(["refit", str(sheet), "--out", str(sheet)]) == 2
    assert "left alone" in capsys.readouterr().err
    assert sheet.read_text().startswith("level")


@pytest.mark.parametrize(
    ("row", "cause"),
    [(",100,XX,900", "plan text.*'XX'"), ("1,100,R16,900", "n is 100, but"), (",100,R16,900000", "beside the other")],
)
def test_a_bad_measurement_names_its_line(tmp_path, row, cause):
    with pytest.raises(RequestError, match=f"line 4: {cause}"):
        refit(saved(tmp_path, f"level,n,plan,cycles\n,100,R16,900\n,100,WIN,1900\n{row}\n"))


def test_a_fitted_table_is_for_its_own_target(tmp_path):
    prices, _ = refit(saved(tmp_path, "n,plan,cycles\n100,R16,900\n"))
    prices.save(path := tmp_path / "board.json")
    assert Request(n=100, prices=path).price_table.target == "m4f"
    for given in (prices, path):
        for target in ("rv32", "m4"):
            with pytest.raises(RequestError, match=f"fitted for target 'm4f', and this request is for target {target}"):
                Request(n=100, target=target, prices=given)


def test_a_table_that_names_no_target_serves_any(tmp_path):
    text = stored_prices("m4f").to_json()
    assert "target" not in json.loads(text)
    assert Request(n=100, target="rv32", prices=saved(tmp_path, text)).price_table.to_json() == text
    with pytest.raises(RequestError, match="must be a name, not 5"):
        Prices.from_json(json.dumps(json.loads(text) | {"target": 5}))


@pytest.mark.parametrize("factor", [1e-6, 1e-3, 1 / 16, 20, 1000])
def test_measurements_in_other_units_are_refused(tmp_path, factor):
    rows = [f"{n},KA2(R16),{factor * predicted(None, n=n).cycles:.4f}" for n in (640, 1280)]
    with pytest.raises(RequestError, match="check the units"):
        refit(saved(tmp_path, "\n".join(["n,plan,cycles", *rows])))


@pytest.mark.parametrize("factor", [0.2, 8])
def test_a_much_faster_or_slower_board_is_fitted(tmp_path, factor):
    cycles = round(factor * predicted(None).cycles)
    prices, _ = refit(saved(tmp_path, f"n,plan,cycles\n640,KA2(R16),{cycles}\n"))
    assert predicted(prices).cycles == pytest.approx(cycles, rel=0.01)


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
@pytest.mark.parametrize("is_json", [False, True])
def test_prices_from_a_pipe_serve_every_copy_of_the_request(tmp_path, is_json):
    text = "operation,cycles\nmultiply,32\n"
    if is_json:
        text = Prices(
            {group: stored_prices("m4f").tables[group] for group in ("inline", "unrolled", "looped")}
        ).to_json()
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as pipe:
        pipe.write(text)
    with os.fdopen(reader):
        copy = replace(Request(n=640, prices=f"/dev/fd/{reader}"), plan="KA2(R16)")
    assert copy.predict(copy.given_plan) == predicted(saved(tmp_path, text))


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_table_is_not_saved_over_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RequestError, match="no regular file"):
        stored_prices("m4f").save(tmp_path / "pipe")


@pytest.mark.parametrize("text", ["multiply=8,load=2.5", "Load = 2.5, multiply = 8", "multiply=8 load=2.5"])
def test_a_list_of_prices_acts_as_a_dict_does(text, capsys):
    assert main(["explore", "--n", "640", "--plan", "KA2(R16)", "--prices", text, "--format", "json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["predicted"] == predicted({"multiply": 8, "load": 2.5}).cycles != predicted(None).cycles
    assert row["prices"] == "multiply=8 load=2.5"


@pytest.mark.parametrize(
    ("prices", "message"),
    [
        ("multiply=dear", "the price of multiply must be a number of cycles from 0 to 100,000, not 'dear'"),
        ("multiply=", "must be a number"),
        ("multiply=nan", "must be a number"),
        ("mul=8", "unknown operation 'mul'; choose from alu"),
        ("load=2,5", "'5' is no price; write prices as in"),
        ("load=2," * 100 + "load=3", "load has had another price"),
        (datasheet(), "prices must be 'datasheet', a file, a dict"),
        (datasheet()["cycles"], "prices must be 'datasheet', a file, a dict"),
    ],
    ids=range(8),
)
def test_bad_prices_get_one_line(prices, message):
    with pytest.raises(RequestError, match=message) as refusal:
        predicted(prices)
    assert "\n" not in str(refusal.value)


def test_a_file_may_be_named_like_a_list_of_prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "multiply=8.csv").write_text("operation,cycles\nmultiply,8\n")
    assert predicted("multiply=8.csv").cycles == predicted({"multiply": 8}).cycles
