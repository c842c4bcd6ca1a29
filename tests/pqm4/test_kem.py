"""A whole KEM under pqm4's programs, and in the example projects."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from kems import folder_of

from codegen import generate_kem, measure, pqm4
from codegen.emit.output import write
from explorer import Request
from hqcpy import HQC, REVISIONS, CheckFailed, RequestError

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def kem(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kem")
    write(folder_of(1, "v5.0", "m4f"), folder)
    return folder


@pytest.mark.full
def test_on_the_model(kem):
    """The plain model gives the slowest of its cases, so it may be a little above."""
    plain, report = measure(kem), pqm4.run(kem, programs="speed,stack,hashing")
    assert report.cycles == pytest.approx(plain.cycles, rel=0.05)
    assert report.ram == pytest.approx(plain.ram, abs=64)
    assert report.frame().loc["hqc-1-v5.0", "m4f"]["hashing_percent"].between(5, 60).tolist() == [True] * 3


def test_on_qemu_at_odd_addresses_and_under_a_fast_timer_interrupt(kem, qemu):
    report = pqm4.run(kem, "qemu")
    assert report.programs == ("test", "testvectors", "stack")
    assert report.log.split("#")[0].count("OK") == 30  # as pqm4 counts


@pytest.mark.full
@pytest.mark.parametrize(
    ("revision", "level", "target", "leakage"),
    [
        ("2023-04-30", 1, "m4f", "strict"),
        ("2024-10-30", 3, "m4", "strict"),
        ("v5.0", 1, "c", "strict"),
        ("v5.0-next", 3, "m4f", "cacheless"),
        ("v5.1", 5, "m4f", "strict"),
    ],
)
def test_every_revision_on_qemu(tmp_path, qemu, cc, revision, level, target, leakage):
    generate_kem(Request(level=level, revision=revision, target=target, leakage=leakage), tmp_path, prefix="other")
    assert len(pqm4.run(tmp_path, "qemu", programs="all,speed,hashing", cc=cc).programs) == 5
    pqm4.export_firmware(tmp_path, tmp_path / "image.bin", board="nucleo-l4r5zi", cc=cc)


@pytest.mark.parametrize("revision", REVISIONS)
def test_vectors_from_any_random_source_are_checked(tmp_path, revision):
    def read(vector):
        (tmp_path / "log").write_text("\n".join(["=" * 26, *[part.hex() for part in vector] * 2, "#"]))
        return pqm4.read_log(tmp_path, tmp_path / "log", board="any")

    manifest = {"format": 1, "kind": "kem", "target": "m4f", "prefix": "hqc", "leakage": "strict", "work_bytes": 8}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"n": 17669, "level": 1, "revision": revision}))
    reference = HQC(1, revision)
    pk, sk = reference.keygen(bytes(range(sum(reference.keygen_draws))))
    ct, ss = reference.encaps(pk, bytes(16), bytes(16))
    assert read([pk, sk, ct, ss, ss]).programs == ("testvectors",)
    with pytest.raises(CheckFailed, match="line 2: the key pair is not one of"):
        read([pk[::-1], sk, ct, ss, ss])
    for wrong in ([ct[::-1], ss, ss], [ct, ss[::-1], ss[::-1]], [ct, ss, ss[::-1]]):
        with pytest.raises(CheckFailed, match="shared secrets are not those of"):
            read([pk, sk, *wrong])


@pytest.mark.full
def test_hashing_that_escapes_its_timers_fails(kem, arm_gcc, qemu):
    with pytest.raises(CheckFailed, match="no hashing was timed"):
        pqm4.run(kem, "qemu", programs="hashing", cc=arm_gcc, cflags="-flto -Wl,-u,memcpy,-u,memset")


def test_hashing_has_an_image_of_its_own(kem, tmp_path):
    with pytest.raises(RequestError, match="an image of its own"):
        pqm4.export_firmware(kem, tmp_path / "image.bin", board="nucleo-l4r5zi", programs="speed,hashing")


@pytest.mark.parametrize(
    ("project", "commands", "said"),
    [
        ("make", ["make run"], "Both sides have the same secret"),
        ("cmake", ["cmake -B build", "cmake --build build --target run"], "changed ciphertext gives another secret"),
    ],
)
def test_the_examples(kem, tmp_path, request, arm_gcc, qemu, make, project, commands, said):
    request.getfixturevalue(project)
    examples = shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("kem", "build", "*.elf"))
    shutil.copytree(kem, examples / project / "kem")
    for command in commands:
        assert command in (EXAMPLES / "README.md").read_text()
        done = subprocess.run(
            command.split(), cwd=examples / project, stdin=subprocess.DEVNULL, capture_output=True, timeout=600
        )
        output = (done.stdout + done.stderr).decode()
        assert done.returncode == 0, output
    assert said in output
