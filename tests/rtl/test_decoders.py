"""The decoders by themselves, on what ciphertexts hardly reach: ties, and every number of wrong symbols up to t."""

import json
import random
import struct
import subprocess
from pathlib import Path

import pytest

from codegen.rtl.emit import emit_core
from explorer.hardware.design import CoreDesign, CoreSpec
from hqcpy import HQC

HERE = Path(__file__).parent


@pytest.mark.full
@pytest.mark.parametrize(
    ("revision", "levels", "fold"), [("v5.1", (1, 3, 5), 8), ("2024-10-30", (1, 3, 5), 4), ("v5.1", (1, 3), 16)]
)
def test_the_decoders(revision, levels, fold, verilator, tmp_path):
    generator = random.Random(fold)
    lines, symbols, messages = [], b"", []
    for level_index, level in enumerate(levels):
        kem = HQC(level, revision)
        n1, k = kem.parameters.n1, kem.parameters.k
        vectors = json.loads((HERE.parent / "vectors" / revision / f"level{level}.json").read_text())
        received = []
        for wrong in range((n1 - k) // 2 + 1):
            m = generator.randbytes(k)
            codeword = bytearray(kem.pke.reed_solomon.encode(m))
            for place in generator.sample(range(n1), wrong):
                codeword[place] ^= generator.randrange(1, 256)
            received.append((kem.pke.reed_muller.encode(codeword), bytes(codeword), m))

        # Random blocks are full of ties. Their message is not defined, since it has more than t wrong symbols.
        blocks = b"".join(bytes.fromhex(case["block"]) for case in vectors["rm_decode"])
        rest = generator.randbytes(kem.parameters.codeword_bytes - len(blocks))
        expected = bytes(case["byte"] for case in vectors["rm_decode"]) + kem.pke.reed_muller.decode(rest)
        received.append((blocks + rest, expected, None))

        for data, expected, m in received:
            lines += [f"{level_index} {len(data) // 8}", *(f"{word:x}" for (word,) in struct.iter_unpack("<Q", data))]
            symbols += expected
            messages += struct.unpack(f"<{k // 8}Q", m) if m else [None] * (k // 8)
    (tmp_path / "words.hex").write_text("\n".join(lines))

    sources = emit_core(CoreSpec(revision, levels), CoreDesign(2, 64, 1, fold)).sources
    names = [f"hqc_{unit}.sv" for unit in ("pkg", "secret_ram", "reed_muller", "reed_solomon")]
    for name in names:
        (tmp_path / name).write_bytes(sources[name])
    flags = ["--binary", "--top-module", "decoders_tb", "-MAKEFLAGS", "OPT_FAST=-O0", "-MAKEFLAGS", "OPT_GLOBAL=-O0"]
    subprocess.run([verilator, *flags, *names, HERE / "decoders_tb.sv"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "obj_dir" / "Vdecoders_tb"], cwd=tmp_path, text=True).splitlines()

    def values(label):
        return [int(line.split()[1], 16) for line in printed if line.startswith(label)]

    assert bytes(values("symbol")) == symbols
    assert [None if m is None else got for got, m in zip(values("message"), messages, strict=True)] == messages
