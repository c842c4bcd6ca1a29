"""The look and the axes that all plots share. This module imports matplotlib, so it is imported late.

A plot is made to stand in a column of a paper at its natural size. It has no title, since the paper gives it a caption.
"""

import io
from collections.abc import Sequence
from typing import Any, Final

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from explorer.tables.escapes import one_line
from hqcpy import RequestError

COLOURS = ("#2a6fb0", "#d9822b", "#3c9a5f", "#b04a8f", "#6b6b6b")
FAINT = "#b8bec6"
COLUMN_INCHES = 3.3  # This is 84 mm, a column of a page that has two.
FONT_POINTS = 8
SMALL_FONT_POINTS = 7

_SCREEN_DPI = 150  # At matplotlib's usual 100, Jupyter shows text of 7 points too small to read.
_SI_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3}
# These two are ratios of the largest value on an axis to the smallest.
_MIN_RATIO_FOR_LOG_SCALE = 4
_MAX_RATIO_FOR_FINE_TICKS = 50
_MAX_LINEAR_TICKS = 4
_METADATA_WITHOUT_DATE: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_TRUETYPE: Final = 42


class Plot(Figure):
    """A figure that displays in Jupyter by itself, and leaves pyplot's state alone."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Save the figure. matplotlib would embed Type 3 fonts in a PDF, and many publishers refuse those."""
        with matplotlib.rc_context({"pdf.fonttype": _TRUETYPE}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def panels(ax: Axes | Sequence[Axes] | None, count: int = 1, *, height: float = 2.2) -> list[Axes]:
    """Return the axes to draw on: the user's, which keep their style and may be fewer than `count`, or else new ones.

    New ones stand above each other in a figure as wide as a column, and each is `height` inches high.
    """
    if ax is not None:
        given = list(ax) if hasattr(ax, "__iter__") else [ax]
        if not (0 < len(given) <= count and all(isinstance(axes, Axes) for axes in given)):
            several = f", or a list of up to {count}" if count > 1 else ""
            raise RequestError(f"ax must be one Axes of matplotlib{several}, such as pyplot.subplots() returns")
        return given

    plot = Plot(figsize=(COLUMN_INCHES, count * height), dpi=_SCREEN_DPI, layout="constrained")
    made = list(plot.subplots(count, squeeze=False).flat)
    for axes in made:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8e8e8")
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=FONT_POINTS)
        axes.xaxis.label.set_size(FONT_POINTS)
        axes.yaxis.label.set_size(FONT_POINTS)
    return made


def figure_of(axes: Axes) -> Figure:
    """Return the whole figure that holds the axes, even if they lie in a subfigure."""
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure


def picture(figure: Figure, suffix: str, creator: str = "hqc") -> bytes:
    """Return a figure as "svg", "pdf" or "png". It has no date and no random ids, so its bytes are always the same."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "hqc"}):
        figure.savefig(file, format=suffix, dpi=300, metadata={"Creator": creator, **_METADATA_WITHOUT_DATE[suffix]})
    return file.getvalue()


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
    else:
        axis.set_major_locator(MaxNLocator(_MAX_LINEAR_TICKS, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))
    axis.set_label_text(label)
