"""The two ways in which the toolkit says no."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class RequestError(ValueError):
    """The request is wrong or cannot be met. The command exits with status 2."""


class CheckFailed(Exception):
    """Something was checked and is not right. The command exits with status 1."""


def quoted(value: object, limit: int = 40) -> str:
    """A user's value, fit for a one-line message."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def choose(what: str, name: object, choices: Mapping[str, T]) -> T:
    """Look `name` up in any letter case, or list what there is."""
    for key, choice in choices.items():
        if key.lower() == str(name).strip().lower():
            return choice
    raise RequestError(f"unknown {what} {quoted(name)}; choose from {', '.join(choices)}")


def require_int(what: str, value: object, least: int, most: int) -> int:
    """Return `value` if it is a whole number from `least` to `most`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value.__index__() <= most:
        raise RequestError(f"{what} must be a whole number from {least:,} to {most:,}, not {quoted(value)}")
    return int(value.__index__())
