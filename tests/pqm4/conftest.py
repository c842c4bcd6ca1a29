import shutil

import pytest

from codegen import generate
from explorer import Request


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    """A folder and its measurement."""
    folder = tmp_path_factory.mktemp("product")
    return folder, generate(Request(n=1000, plan="KA2(KA2(KA2(KA2(KA2(R16)))))"), folder)


@pytest.fixture
def spoilt(product, tmp_path):
    """A copy of the product, with these instructions at its entry."""

    def spoil(instructions):
        folder = shutil.copytree(product[0], tmp_path / "spoilt")
        source = folder / "hqc_mul.S"
        source.write_text(source.read_text().replace("\nhqc_mul:\n", f"\nhqc_mul:\n{instructions}\n"))
        return folder

    return spoil
