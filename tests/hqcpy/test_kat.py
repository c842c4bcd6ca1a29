import re

import pytest

from hqcpy import HQC, REVISIONS, CheckFailed, RequestError, check_kat, kat_text, write_kat

TEXT = kat_text(HQC(1, "v5.0"), 3)


def checked(tmp_path, content, **options):
    path = tmp_path / "file.rsp"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    report = check_kat(path, **options)
    return report.level, report.revision, report.records


def damaged(record, field):
    at = list(re.finditer(f"^{field} = ", TEXT, re.MULTILINE))[record].end() + 20
    return TEXT[:at] + ("1" if TEXT[at] == "0" else "0") + TEXT[at + 1 :]


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize("level", [1, 3, 5])
def test_level_and_revision_are_worked_out(tmp_path, level, revision):
    assert checked(tmp_path, kat_text(HQC(level, revision), 1)) == (level, revision, 1)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.lower(),
        TEXT.upper(),
        TEXT.rstrip(),
        TEXT.replace(" = ", "="),
        TEXT.replace(" = ", "\t=\u00a0 ").replace("\n", " \n  "),
        TEXT.replace("\n\n", "\n"),
        TEXT.replace("\n", " # note = 1\n# caf\xe9\n").encode("cp1252"),
        TEXT.replace("# HQC-1", "[HQC-5]"),
    ],
    ids=range(12),
)
def test_files_read_as_people_save_them(tmp_path, content):
    assert checked(tmp_path, content) == (1, "v5.0", 3)


@pytest.mark.parametrize("record", [0, 2])
@pytest.mark.parametrize("field", ["seed", "pk", "sk", "ct", "ss"])
def test_the_first_difference_is_named(tmp_path, record, field):
    with pytest.raises(CheckFailed, match=rf"record {record}, field {field} differs from byte 10.*revision v5\.0\)"):
        checked(tmp_path, damaged(record, field))


def test_a_given_revision_is_not_second_guessed(tmp_path):
    with pytest.raises(CheckFailed, match=r"record 0, field pk differs.*v5\.0-next"):
        checked(tmp_path, TEXT, revision="v5.0-next")


def test_a_short_field_is_a_difference(tmp_path):
    with pytest.raises(CheckFailed, match="record 2, field ss has 31 bytes, not 32"):
        checked(tmp_path, TEXT.rstrip()[:-2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no records"),
        (TEXT[: TEXT.rindex("ct =")], "record 2 has no ct"),
        (TEXT.rstrip()[:-1], "odd number of hex digits"),
        (TEXT.replace("pk = ", "pk = G", 1), "line 5: pk of record 0 has 'G'"),
        (TEXT.replace("count = 1\n", ""), "line 10: expected 'count"),
        (TEXT.replace("count = 1", "count = one"), "count must be a number"),
        (TEXT.replace("sk =", "key ="), "unknown field 'key'"),
        (TEXT.replace("seed = ", "seed = 00"), "49 bytes, not 48"),
        (b"\x7fELF\x00\xff", "line 1: expected 'name = value'"),
        ("".join(f"count = {i}\n" for i in range(1001)), "limit of 1,000 records"),
        (TEXT + TEXT, "a second record 0"),
    ],
    ids=range(11),
)
def test_malformed_files(tmp_path, content, message):
    with pytest.raises(RequestError, match=message):
        checked(tmp_path, content)


def test_writing_loses_nothing(tmp_path):
    path = write_kat(HQC(1, "v5.0"), tmp_path, 2)
    assert write_kat(HQC(1, "v5.0"), path, 3).read_text() == TEXT
    with pytest.raises(RequestError, match="holds something else"):
        write_kat(HQC(1, "v5.1"), path, 3)
    assert [file.read_text() for file in tmp_path.iterdir()] == [TEXT]


def made_up(pk, sk, ct, ss):
    sizes = {"seed": 48, "pk": pk, "sk": sk, "ct": ct, "ss": ss}
    return "count = 0\n" + "".join(f"{name} = {'A5' * size}\n" for name, size in sizes.items())


def test_sizes_that_no_revision_has_are_named(tmp_path):
    old = HQC(1, "2024-10-30")
    with pytest.raises(CheckFailed, match=f"no revision has these sizes: pk {old.pk_bytes}, sk 40, ct 4000, ss 64 b"):
        checked(tmp_path, made_up(old.pk_bytes, 40, 4000, 64))
    with pytest.raises(CheckFailed, match="no revision has these sizes at level 3"):
        checked(tmp_path, made_up(old.pk_bytes, old.sk_bytes, old.ct_bytes, old.ss_bytes), level=3)
    with pytest.raises(CheckFailed, match="no revision gives these values"):
        checked(tmp_path, made_up(old.pk_bytes, old.sk_bytes, old.ct_bytes, old.ss_bytes), level=1)
