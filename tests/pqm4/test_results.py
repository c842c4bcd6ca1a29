"""pqm4's result files and benchmarks.csv. The figures here are made up."""

import pytest

from codegen.pqm4 import read_results
from hqcpy import RequestError

KEM = ("Key Generation", "Encapsulation", "Decapsulation")
SIGN = ("Key Generation", "Sign", "Verify")
TIMES = ("[cycles] (mean)", "[cycles] (min)", "[cycles] (max)")


def header(operations, *units):
    return "Scheme,Implementation," + ",".join(f"{operation} {unit}" for operation in operations for unit in units)


CSV = f"""Speed Evaluation,,,,,,,,,,
Key Encapsulation Schemes,,,,,,,,,,
{header(KEM, *TIMES)}
toy (2 executions),m4f,1001,1000,1003,2001,2000,2003,3000001,3000000,3000003
Signature Schemes,,,,,,,,,,
{header(SIGN, *TIMES)}
pen (5 executions),ref,1,1,1,2,2,2,3,3,3
Memory Evaluation,,,,,,,,,,
{header(KEM, "[bytes]")},,,,,,
toy,m4f,100,200,300,,,,,,
Hashing Evaluation,,,,,,,,,,
{header(KEM, "[%]")},,,,,,
toy,m4f,10.0,20.0,12.5,,,,,,
Size Evaluation,,,,,,,,,,
{header((".text", ".data", ".bss", "Total"), "[bytes]")},,,,,
toy,m4f,900,8,16,924,,,,,
"""
DECAPS = [3000001, 3000000, 3000003, 2, 12.5, 300, 900, 8, 16, 924]


def labelled(what, *values):
    return "".join(f"{name} {what}:\n{value}\n" for name, value in zip(("keypair", "encaps", "decaps"), values))


@pytest.fixture
def benchmarks(tmp_path):
    files = {
        "speed/20260102030405_0": labelled("cycles", 1000, 2000, 3000000) + "OK KEYS\n\n",
        "speed/20260102030405_1": labelled("cycles", 1003, 2003, 3000003) + "OK KEYS\n\n",
        "speed/notes.txt": "no result",
        "hashing/20260102030405_0": labelled("cycles", 10, 10, 8) + labelled("hash cycles", 1, 2, 1) + "OK KEYS\n",
        "stack/20260102030405": labelled("stack usage", 100, 200, 300) + "OK KEYS\n",
        "size/20250102030405": ".text bytes:\n1\n.data bytes:\n1\n.bss bytes:\n1\n.total bytes:\n3\n",
        "size/20260102030405": ".text bytes:\n900\n.data bytes:\n8\n.bss bytes:\n16\n.total bytes:\n924\n",
    }
    for name, text in files.items():
        path = tmp_path / "benchmarks" / name.replace("/", "/crypto_kem/toy/m4f/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "benchmarks"


def from_csv(folder, data, kind="published"):
    (folder / "benchmarks.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_results(folder / "benchmarks.csv", kind=kind)


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CSV.replace(",", ";").replace("12.5", "12,5").replace("3000001", "3.000.001").encode("utf-8-sig"),
        "Our board,2026\n\n" + CSV.replace("3000001", '"3,000,001"').replace(",,", "").replace("12.5", " 12.5%"),
        "".join(f",{line},remarks\n" for line in CSV.splitlines()),
    ],
    ids=["plain", "unicode text", "continental", "formatted", "more columns"],
)
def test_the_csv(tmp_path, data):
    table = from_csv(tmp_path, data)
    assert table.attrs == {"kind": "published"}
    assert table.loc["toy", "m4f", "decaps"].tolist() == DECAPS
    assert table.xs("pen")["cycles"].to_dict() == {("ref", "keygen"): 1, ("ref", "sign"): 2, ("ref", "verify"): 3}


def test_the_files_give_the_same_table(tmp_path, benchmarks):
    table = read_results(benchmarks, kind="measured")
    assert table.equals(from_csv(tmp_path, CSV).head(3))
    one = read_results(benchmarks / "speed/crypto_kem/toy/m4f/20260102030405_1", kind="measured")
    assert one["cycles"].tolist() == [1003, 2003, 3000003]


def test_qemus_times_are_left_out(tmp_path, benchmarks):
    path = benchmarks / "speed/crypto_kem/toy/m4f/20260102030405_0"
    path.write_text(path.read_text().replace("1000", "18446744073694470941"))
    for table in (read_results(benchmarks, kind="emulated"), from_csv(tmp_path, CSV, "emulated").head(3)):
        assert table.dropna(axis="columns").columns.tolist() == ["stack", "text", "data", "bss", "flash"]
    with pytest.raises(RequestError, match="_0: line 2: 18446744073694470941 is no count of cycles"):
        read_results(benchmarks, kind="measured")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no figures"),
        ("keypair cycles:\n", "cut short"),
        (labelled("cycles", 1, 2), "'decaps cycles:' is missing"),
        (labelled("cycles", 1, 2, 3), "cut short before 'OK KEYS'"),
        (labelled("cycles", 1, 2, 3) + "ERROR KEYS", "line 7: the program reports"),
        (labelled("cycles", 1) + labelled("cycles", 1, 2, 3) + "OK KEYS", "not whole"),
        (".text bytes:\n1\n", "'.data bytes:' is missing"),
    ],
)
def test_a_bad_file(tmp_path, text, message):
    (tmp_path / "result").write_text(text)
    with pytest.raises(RequestError, match=message):
        read_results(tmp_path / "result", kind="measured")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3000001", "3.0E+06", "line 4: expected a whole number"),
        ("100,200,300", "100,200", "line 10: there is no value for decapsulation"),
        ("[%]", "[ms]", "unknown column"),
        ("toy,m4f,100,", "toy,m4f,1,2,3\ntoy,m4f,100,", "another value"),
        (CSV, "Speed Evaluation", "holds no results"),
        ("Scheme,", "Sheme,", "line 3: the header row has no column 'scheme'"),
        ("Implementation,.text", "Variant,.text", "line 15: the header row has no column 'implementation'"),
        ("Encapsulation [bytes]", "Encapsulation bytes", "line 9: unknown column"),
        ("Encapsulation [bytes]", "Decapsulation [bytes]", "line 9: .* twice"),
        (header(KEM, "[bytes]"), "Scheme,Implementation,a,b,c", "line 9: .* no column of figures"),
        (header(KEM, *TIMES), "", "line 4: these figures have no header row"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_csv(tmp_path, old, new, message):
    with pytest.raises(RequestError, match=message):
        from_csv(tmp_path, CSV.replace(old, new))


def test_further_figures_in_a_file_are_skipped(tmp_path):
    further = "assign cycles:\n7\nseed hash cycles:\n8\n"
    (tmp_path / "result").write_text(labelled("cycles", 1, 2, 3) + further + "OK KEYS\n" + further)
    assert read_results(tmp_path / "result", kind="measured")["cycles"].tolist() == [1, 2, 3]
