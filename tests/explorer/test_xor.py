"""XOR programs compute their matrices, and matrices are read as people write them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import XorProgram, xor_program
from explorer.rules.fafft import stored
from explorer.xor.program import Walk
from hqcpy import CheckFailed, RequestError


@given(st.integers(1, 24), st.integers(1, 24), st.integers(4, 20), st.floats(0, 1), st.integers(0, 99))
def test_any_matrix(height, width, registers, density, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.random((height, width)) < density
    x = rng.integers(0, 2, (width, 9))
    y = rng.integers(0, 2, (height, 9))
    program = xor_program(matrix, registers=registers, effort=3)
    assert (np.array(program(x, y)) == (y + matrix.astype(int) @ x) % 2).all()
    assert all(len(walk.columns) <= registers - 2 for walk in program.walks)


def test_a_dense_matrix_takes_about_half_the_plain_xors():
    matrix = np.random.default_rng(1).integers(0, 2, (32, 32))
    program = xor_program(matrix, effort=20)
    assert program.xors < 0.55 * matrix.sum()
    assert program.instructions < 500


@pytest.mark.parametrize("name", stored.points().matrices())
def test_stored_programs_compute_their_matrices(name):
    matrix, width = stored.points().matrices()[name]
    program = stored.program(name)
    assert tuple(program([1 << j for j in range(width)], [0] * 32)) == matrix
    assert program.instructions < 490


def test_a_wrong_program_cannot_be_made():
    with pytest.raises(CheckFailed):
        XorProgram((0b111,), 3, (Walk((0, 1, 2), ((0, 1),)),))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([], "empty"),
        ([[]], "empty"),
        ([1, 0], "must be rows"),
        ([{0, 1}, {1, 0}], "in order"),
        ([[1, 0], [1]], "row 2 has 1 entries, but the first row has 2"),
        ([[1, 2]], "row 1 has the entry 2"),
        ([[[1], [0]]], "only 0 and 1"),
        (np.ones((129, 2)), "limit is 128 by 128"),
    ],
)
def test_refusals(matrix, message):
    with pytest.raises(RequestError, match=message):
        xor_program(matrix)


@pytest.mark.parametrize(
    "text",
    [
        "110\n111",
        "[[1,1,0],[1,1,1]]",
        "[[1 1 0]\n [1 1 1]]\n",
        "{{1, 1, 0},\n {1, 1, 1}};",
        "# M\r\n1\t1\t0 # first\r\n\r\n1\t1\t1",
        '"1","1","0",,\n,,,,\n"1","1","1",,\n',
        "1.0e+00 1.0e+00 0.0e+00\n1.0e+00 1.0e+00 1.0e+00\n",
        "1,0;1,0;0,0\n1,0;1,0;1,0\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "m").write_bytes(text.encode("utf-8-sig"))
    program = xor_program(tmp_path / "m")
    assert (program.matrix, program.width) == ((0b011, 0b111), 3)


@pytest.mark.parametrize(
    ("text", "entry"), [("1,,1\n,1,1", ""), ("1,10\n11,0", "10"), ("1,01", "01"), ("#N/A,1\n1,1", "#N/A")]
)
def test_doubtful_cells_are_refused(tmp_path, text, entry):
    (tmp_path / "m").write_text(text)
    with pytest.raises(RequestError, match=f"line 1 has the entry '{entry}'"):
        xor_program(tmp_path / "m")
