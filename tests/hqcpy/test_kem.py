import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import operands, ring_product
from pqcrypto.kem import hqc_128, hqc_192, hqc_256

from hqcpy import HQC, REVISIONS, Parameters
from hqcpy.codes.field import Field
from hqcpy.codes.reed_solomon import ReedSolomon
from hqcpy.ring import multiply

TOY = Parameters(n=1283, n1=10, k=4, copies=1, w=5, wr=6)


@pytest.mark.parametrize(("level", "theirs"), [(1, hqc_128), (3, hqc_192), (5, hqc_256)])
def test_agrees_with_pqcrypto_in_both_directions(level, theirs):
    ours = HQC(level, "v5.0")
    for pk, sk in (ours.keygen(), map(bytes, theirs.keygen())):
        assert ours.keygen(seed=sk[-32:]) == (pk, sk)
        for ct, ss in (ours.encaps(pk), map(bytes, theirs.encaps(pk))):
            assert ours.decaps(sk, ct) == bytes(theirs.decaps(sk, ct)) == ss
            forged = bytes([ct[0] ^ 1]) + ct[1:]
            assert ours.decaps(sk, forged) == bytes(theirs.decaps(sk, forged)) != ss


@pytest.mark.parametrize("revision", REVISIONS)
def test_toy_parameters_with_any_multiplier(revision):
    plain, custom = HQC(TOY, revision), HQC(TOY, revision, multiplier=ring_product)
    seed = bytes(sum(plain.keygen_draws))
    pk, sk = custom.keygen(seed)
    ct, ss = custom.encaps(pk, m=b"abcd", salt=bytes(16))
    assert (pk, sk) == plain.keygen(seed)
    assert plain.decaps(sk, ct) == ss
    assert HQC(TOY, revision, multiplier=lambda a, b, n: 0).keygen(seed)[0] != pk


@pytest.mark.parametrize("n", [1, 64, 1283])
def test_the_product_and_the_oracle_agree_with_galois(n):
    import galois

    for a, b in operands(n):
        expected = int(galois.Poly.Int(a) * galois.Poly.Int(b) % galois.Poly.Int(1 << n | 1))
        assert multiply(a, b, n) == ring_product(a, b, n) == expected


@given(st.binary(min_size=16, max_size=16), st.integers(0, 46), st.integers())
def test_reed_solomon_corrects_t_bytes_and_never_raises(m, errors, seed):
    code, rng = ReedSolomon(Field(0x11B, 3), 46, 16), random.Random(seed)
    received = bytearray(code.encode(m))
    for i in rng.sample(range(46), errors):
        received[i] ^= rng.randrange(1, 256)
    decoded = code.decode(bytes(received))
    assert decoded == m if errors <= 15 else len(decoded) == 16


@pytest.mark.parametrize("name", [3, "3", 192, "HQC-3", "hqc-192", "Hqc_3", " hqc192 "])
def test_level_names(name):
    assert HQC(name, "V5.1").parameters.n == 35851


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda kem: HQC(2, "v5.1"), "unknown level 2"),
        (lambda kem: HQC(True, "v5.1"), "unknown level"),
        (lambda kem: HQC(1, "v6"), "unknown revision 'v6'; choose from 2023-04-30"),
        (lambda kem: kem.keygen(b""), "seed of HQC-1, revision v5.1 has 32 bytes, not 0"),
        (lambda kem: kem.encaps(bytes(2240)), "public key .* has 2241 bytes, not 2240"),
        (lambda kem: kem.encaps(bytes(2241), m=b""), "message .* has 16 bytes"),
        (lambda kem: kem.encaps(bytes(2241), salt=bytes(17)), "salt .* has 16 bytes"),
        (lambda kem: kem.decaps(bytes(33), bytes(4433)), "secret key .* has 32 bytes"),
        (lambda kem: kem.decaps(bytes(32), bytes(4434)), "ciphertext .* has 4433 bytes"),
        (lambda kem: Parameters(n=1000, n1=10, k=4, copies=1, w=5, wr=6), "exceeds n = 1000"),
        (lambda kem: Parameters(n=1283, n1=10, k=5, copies=1, w=5, wr=6), "must be even"),
        (lambda kem: Parameters(n=1283, n1=10, k=4, copies=1, w=1284, wr=6), "w must be"),
    ],
)
def test_wrong_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(HQC(1, "v5.1"))


def test_a_number_is_not_taken_for_so_many_zero_bytes():
    with pytest.raises(TypeError, match="must be bytes"):
        HQC(1, "v5.1").keygen(32)
