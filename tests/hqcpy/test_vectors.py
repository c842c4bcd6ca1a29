"""hqcpy against the official digests and the edge cases of tests/vectors."""

import json
import runpy
from hashlib import sha256
from pathlib import Path

import pytest

from hqcpy import HQC, REVISIONS

ROOT = Path(__file__).parents[2]
VECTORS = ROOT / "tests" / "vectors"


@pytest.fixture(params=[(level, revision) for revision in REVISIONS for level in (1, 3, 5)], ids=str)
def kem(request):
    return HQC(*request.param)


@pytest.fixture
def vectors(kem):
    return json.loads((VECTORS / kem.revision / f"level{kem.level}.json").read_text())


def assert_matches(case, **values):
    for name, value in values.items():
        if name in case:
            assert value.hex() == case[name], (case.get("name"), name)
        else:
            assert sha256(value).hexdigest() == case[f"{name}_sha256"], (case.get("name"), name)


def changed(data, pairs):
    data = bytearray(data)
    for offset, mask in pairs:
        data[offset] ^= mask
    return bytes(data)


def run(kem, case):
    pk, sk = kem.keygen(seed=bytes.fromhex(case["keygen_randomness"]))
    pk = changed(pk, case.get("pk_xor", []))
    return pk, sk, *kem.encaps(pk, m=bytes.fromhex(case["m"]), salt=bytes.fromhex(case["salt"]))


def test_all_published_digests_are_reproduced_and_the_kat_folder_is_fresh():
    files = runpy.run_path(str(ROOT / "kat" / "remake.py"))["contents"]()
    assert json.loads(files["digests.json"]) == json.loads((VECTORS / "digests.json").read_text())
    assert {name: (ROOT / "kat" / name).read_text() for name in files} == files


def test_honest_cases(kem, vectors):
    for case in [vectors["record0"], *vectors["special"]]:
        pk, sk, ct, ss = run(kem, case)
        assert_matches(case, pk=pk, sk=sk, ct=ct, ss=ss)
        assert kem.decaps(sk, ct) == ss
        assert [len(pk), len(sk), len(ct), len(ss)] == [kem.pk_bytes, kem.sk_bytes, kem.ct_bytes, kem.ss_bytes]


def test_rejections(kem, vectors):
    _, sk, ct, _ = run(kem, vectors["record0"])
    for case in vectors["rejections"]:
        forged = bytes([case["fill"]]) * len(ct) if "fill" in case else changed(ct, case["xor"])
        assert_matches(case, ss=kem.decaps(sk, forged))


def test_unused_bits_in_the_public_key(kem, vectors):
    for case in vectors["unused_bits_in_pk"]:
        _, _, ct, ss = run(kem, case)
        assert_matches(case, ct=ct, ss=ss)


def test_encryption_vectors(kem, vectors):
    case = vectors["record0"]
    drawn = kem.pke.encryption_vectors(bytes.fromhex(case["theta"]))
    assert [vector.bits for vector in drawn] == [sum(1 << p for p in case[name]) for name in ("r1", "r2", "e")]


def test_reed_solomon(kem, vectors):
    code = kem.pke.reed_solomon
    assert code.generator == vectors["rs_generator"]
    for case in vectors["rs"]:
        assert_matches(case, codeword=code.encode(bytes.fromhex(case["m"])))
        assert_matches(case, m=code.decode(bytes.fromhex(case["received"])))


def test_reed_muller(kem, vectors):
    for case in vectors["rm_decode"]:
        assert kem.pke.reed_muller.decode(bytes.fromhex(case["block"])) == bytes([case["byte"]]), case["name"]
