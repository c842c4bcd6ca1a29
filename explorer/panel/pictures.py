"""The panel's plots and its tree figure, as SVG. `panel.css` gives them their colours.

matplotlib would take much of the second in which the panel answers, and its pictures cannot tell what was clicked.
"""

from collections.abc import Iterator, Sequence
from html import escape
from math import floor, log10

from explorer.model.plan import Plan
from explorer.planning.limits import Limits
from explorer.pricing.cost import Prediction
from explorer.views.diagram import FILLS, FONT_POINTS, diagram
from explorer.views.figure import short

MEMORIES = {"ram": "RAM", "flash": "flash"}

# These are the size of a plot and the edges of its axes, in pixels.
_WIDTH, _HEIGHT = 420, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 408, 10, 210
_MARGIN = 1.12  # An axis reaches past its outermost values by this factor.
_MAX_TICKS = 7
_TICKS_IN_A_DECADE = ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_TREE_PIXELS_PER_POINT = 1.6


def key_of(prediction: Prediction) -> str:
    """Return what a click on a plan's point reports. No two plans of a Pareto set have the same costs."""
    return f"{prediction.cycles} {prediction.ram} {prediction.flash}"


class _LogAxis:
    """A logarithmic axis that holds the values, and runs from the pixel `start` to the pixel `end`."""

    def __init__(self, values: Sequence[int], start: int, end: int) -> None:
        self._low = max(min(values), 1) / _MARGIN
        self._high = max(*values, 1) * _MARGIN
        self._start = start
        self._end = end

    def __contains__(self, value: float) -> bool:
        return self._low <= value <= self._high

    def pixel(self, value: float) -> float:
        """Return the place of a value. One that lies beyond the axis stands at its end."""
        value = min(max(value, self._low), self._high)
        share = log10(value / self._low) / log10(self._high / self._low)
        return round(self._start + share * (self._end - self._start), 1)

    def ticks(self) -> list[float]:
        """Return the finest round numbers that do not crowd the axis."""
        decades = range(floor(log10(self._low)), floor(log10(self._high)) + 1)
        for steps in _TICKS_IN_A_DECADE:
            ticks = [step * 10.0**decade for decade in decades for step in steps if step * 10.0**decade in self]
            if len(ticks) <= _MAX_TICKS:
                break
        return ticks


def pareto_svg(front: Sequence[Prediction], shown: Prediction | None, limits: Limits, memory: str) -> str:
    """Plot cycles against "ram" or "flash". A line joins the best plans within the limits, and a ring marks `shown`."""
    plans = [*front, shown] if shown else front
    x = _LogAxis([getattr(plan, memory) for plan in plans], _LEFT, _RIGHT)
    y = _LogAxis([plan.cycles for plan in plans], _BOTTOM, _TOP)

    def circle(plan: Prediction, attributes: str, content: str = "") -> str:
        return (
            f'<circle cx="{x.pixel(getattr(plan, memory))}" cy="{y.pixel(plan.cycles)}" {attributes}>{content}</circle>'
        )

    def point(plan: Prediction, kind: str) -> str:
        costs = f"{plan.cycles:,} cycles, {plan.ram:,} B of RAM, {plan.flash:,} B of flash"
        return circle(plan, f'r="3" class="{kind}" data-key="{key_of(plan)}"', f"<title>{costs}</title>")

    parts = list(_axes(x, y, f"{MEMORIES[memory]}, bytes"))
    if limit := getattr(limits, memory):
        edge = x.pixel(limit)
        parts.append(f'<path class="beyond" d="M{edge} {_TOP}H{_RIGHT}V{_BOTTOM}H{edge}z"/>')

    # The front comes fastest first, so a plan is on the line if it takes less memory than all that are there already.
    line: list[Prediction] = []
    for plan in front:
        if not limits.allow(plan):
            parts.append(point(plan, "too-large"))
        elif line and getattr(plan, memory) >= getattr(line[-1], memory):
            parts.append(point(plan, "other"))
        else:
            line.append(plan)
    if line:
        steps = "".join(f"V{y.pixel(plan.cycles)}H{x.pixel(getattr(plan, memory))}" for plan in line)
        parts.append(f'<path class="line" d="M{x.pixel(getattr(line[0], memory))} {y.pixel(line[0].cycles)}{steps}"/>')
    parts += [point(plan, "best") for plan in line]
    if shown:
        parts.append(circle(shown, 'r="7" class="shown"'))
    label = f"Predicted cycles against {MEMORIES[memory]}"
    return f'<svg class="hqc-plot" viewBox="0 0 {_WIDTH} {_HEIGHT}" aria-label="{label}">{"".join(parts)}</svg>'


def _axes(x: _LogAxis, y: _LogAxis, x_label: str) -> Iterator[str]:
    for tick in x.ticks():
        yield f'<path class="grid" d="M{x.pixel(tick)} {_TOP}V{_BOTTOM}"/>'
        yield _text(short(tick), x.pixel(tick), _BOTTOM + 12, "middle")
    for tick in y.ticks():
        yield f'<path class="grid" d="M{_LEFT} {y.pixel(tick)}H{_RIGHT}"/>'
        yield _text(short(tick), _LEFT - 5, y.pixel(tick), "end")
    yield f'<path class="edge" d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}"/>'
    yield _text(x_label, (_LEFT + _RIGHT) / 2, _HEIGHT - 10, "middle")
    yield f'<g transform="rotate(-90)">{_text("predicted cycles", -(_TOP + _BOTTOM) / 2, 8, "middle")}</g>'


def tree_svg(plan: Plan) -> str:
    """Return the figure that `plot_tree` draws."""
    tree = diagram(plan)
    parts = []
    for kind, lines in (("edge", tree.edges), ("edge omitted", tree.omissions)):
        parts += [f'<path class="{kind}" d="M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}"/>' for (x0, y0), (x1, y1) in lines]
    for box in tree.boxes:
        place = f'x="{box.x - box.width / 2:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" height="{box.height:.1f}"'
        parts.append(f'<rect {place} fill="#{FILLS[box.kind]}"/>')
    parts += [_text(text, x, y, "middle" if centred else "start") for text, x, y, centred in tree.labels]
    width, height = tree.width + 2, tree.height + 2  # The outermost lines lie within the picture.
    size = f'viewBox="-1 -1 {width:.1f} {height:.1f}" width="{width * _TREE_PIXELS_PER_POINT:.0f}"'
    return (
        f'<svg class="hqc-tree" {size} font-size="{FONT_POINTS}" aria-label="The plan\'s tree">{"".join(parts)}</svg>'
    )


def _text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
