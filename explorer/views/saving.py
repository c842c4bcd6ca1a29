"""Saving a figure to a file, without harm to any file of the user's."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hqcpy import RequestError
from hqcpy.errors import choose
from hqcpy.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = "Drawn by hqc draw"  # Every saved figure holds this text, which tells it from a file of the user's.


def save_figure(out: str | Path, plot: Callable[[], Figure], tikz: Callable[[], str] | None = None) -> None:
    """Write a plot to a .pdf, .svg or .png, or its TikZ to a .tex. Only a figure that we have saved is replaced."""
    from explorer.views.figure import picture

    out = Path(out)
    formats = ("tex", "pdf", "svg", "png") if tikz else ("pdf", "svg", "png")
    suffix = choose("ending of a figure's file", out.suffix, {f".{name}": name for name in formats})
    if not out.parent.is_dir():
        raise RequestError(f"cannot write {out}: {out.parent} is no folder")
    if out.is_symlink() or (out.exists() and not _is_drawn_by_us(out)):
        raise RequestError(f"{out} exists and is no figure of hqc's; move it away, or choose another name")
    if tikz and suffix == "tex":
        write_atomically(out, tikz().encode())
    else:
        write_atomically(out, picture(plot(), suffix, creator=MARK))


def _is_drawn_by_us(path: Path) -> bool:
    """Look for the mark. A paper into which a TikZ figure was pasted has it too, but has more around it."""
    if not path.is_file() or path.stat().st_size == 0:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
        position = contents.find(MARK.encode())
    return position == len("% ") if path.suffix.lower() == ".tex" else position >= 0
