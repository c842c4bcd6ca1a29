import pytest
from folders import BUILT_IN_CLANG


@pytest.fixture(params=["built-in", "system"])
def clang(request):
    """Run the test with a new Clang, and again with an old one."""
    return BUILT_IN_CLANG if request.param == "built-in" else request.getfixturevalue("system_clang")
