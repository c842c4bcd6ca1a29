"""Marks for the parameters of a test."""

import pytest


def only_in_full(*cases):
    """Return parameters that only `make test-full` runs. A case with several arguments is a tuple."""
    return [pytest.param(*(case if isinstance(case, tuple) else [case]), marks=pytest.mark.full) for case in cases]
