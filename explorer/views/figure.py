"""What all plots share. This module imports matplotlib, so it is imported late."""

import io
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from explorer.tables.escapes import one_line

COLOURS = ("#2a6fb0", "#d9822b", "#3c9a5f", "#b04a8f", "#6b6b6b")
FAINT = "#b8bec6"


class Plot(Figure):
    """A figure that displays in Jupyter by itself, and leaves pyplot's state alone."""

    def __init__(self, title: str, note: str, height: float = 3.8) -> None:
        super().__init__(figsize=(9, height), layout="constrained")
        self.suptitle(plain(title), x=0.01, ha="left", fontweight="bold")
        self.supxlabel(fill(plain(note.replace("\n", ". ")), 150), x=0.01, ha="left", fontsize=8, color="#555555")

    def panels(self, count: int = 1, *, share_y: bool = False) -> list[Axes]:
        panels = list(self.subplots(1, count, sharey=share_y, squeeze=False)[0])
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#e8e8e8")
            axes.set_axisbelow(True)
        return panels

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


def plain(text: object) -> str:
    """matplotlib would read what stands between two $ as mathematics."""
    return one_line(str(text)).replace("$", r"\$")


def short(value: float) -> str:
    """Such as 1.75 M."""
    unit, size = next((each for each in (("G", 1e9), ("M", 1e6), ("k", 1e3)) if abs(value) >= each[1]), ("", 1))
    return f"{value / size:.4g} {unit}".strip()


def scale(axis: Axis, label: str, *, log: bool = False) -> None:
    """Call it once the data is drawn. A scale is logarithmic only where the data spans enough for that to help."""
    low, high = axis.get_data_interval()
    if log and 0 < 4 * low < high:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axis.set_label_text(label)
