"""The look and the axes that all plots share. This module imports matplotlib, so it is imported late."""

import io
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from explorer.tables.escapes import one_line

COLOURS = ("#2a6fb0", "#d9822b", "#3c9a5f", "#b04a8f", "#6b6b6b")
FAINT = "#b8bec6"

_NOTE_WIDTH = 150  # So many characters of small print fit across a plot.
_SI_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3}
# These two are ratios of the largest value on an axis to the smallest.
_MIN_RATIO_FOR_LOG_SCALE = 4
_MAX_RATIO_FOR_FINE_TICKS = 300


class Plot(Figure):
    """A figure that displays in Jupyter by itself, and leaves pyplot's state alone."""

    def __init__(self, title: str, note: str, height: float = 3.8) -> None:
        super().__init__(figsize=(9, height), layout="constrained")
        self.suptitle(plain(title), x=0.01, ha="left", fontweight="bold")
        wrapped_note = fill(plain(note.replace("\n", ". ")), _NOTE_WIDTH)
        self.supxlabel(wrapped_note, x=0.01, ha="left", fontsize=8, color="#555555")

    def panels(self, count: int = 1, *, share_y: bool = False) -> list[Axes]:
        """Add `count` panels side by side, and return them."""
        panels = list(self.subplots(1, count, sharey=share_y, squeeze=False)[0])
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#e8e8e8")
            axes.set_axisbelow(True)
        return panels

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def plain(text: object) -> str:
    """Escape text for a plot. matplotlib would read what stands between two $ as mathematics."""
    return one_line(str(text)).replace("$", r"\$")


def short(value: float) -> str:
    """Return a number in at most four digits and an SI prefix, such as 1.75 M."""
    for prefix, size in _SI_PREFIXES.items():
        if abs(value) >= size:
            return f"{value / size:.4g} {prefix}"
    return f"{value:.4g}"


def scale(axis: Axis, label: str, *, log: bool = False) -> None:
    """Label an axis once its data is drawn. With `log`, it is logarithmic if the data spans enough for that to help."""
    low, high = axis.get_data_interval()
    if log and 0 < _MIN_RATIO_FOR_LOG_SCALE * low < high:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        ticks_in_decade = (1, 2, 5) if high < _MAX_RATIO_FOR_FINE_TICKS * low else (1,)
        axis.set_major_locator(LogLocator(subs=ticks_in_decade))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axis.set_label_text(label)
