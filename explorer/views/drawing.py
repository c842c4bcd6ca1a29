"""Drawing a plan's tree figure in matplotlib or in TikZ, and saving it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from explorer.model.plan import Plan
from explorer.planning.ranking import explore
from explorer.planning.request import Request
from explorer.tables.escapes import for_latex
from explorer.views.diagram import FILLS, FONT_POINTS, LINE_HEIGHT, Point, diagram
from explorer.views.saving import MARK, save_figure
from hqcpy import RequestError
from hqcpy.errors import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS_PER_INCH = 72
_LINE_COLOUR = "#555555"
_LINE_WIDTH = 0.5
_MAX_ENLARGEMENT = 1.5
_TIKZ_SIGNS = {"\N{MULTIPLICATION SIGN}": r"$\times$", "\N{EN DASH}": "--"}


def plot_tree(plan: Plan | Request, ax: Axes | None = None) -> Figure:
    """Draw a plan as a tree, or a request's plan, or else its best predicted one.

    A box gives a product's rule and the length of its operands. The margin counts the products at each depth. In an
    `ax` that is too small for the tree, the text shrinks.

    >>> figure = plot_tree(Request(n=576, plan="TC3(KA2(R16))"))
    >>> [text.get_text() for text in figure.axes[0].texts if "product" in text.get_text()]
    ['1 product', '1 product', '5 products', '15 products']
    """
    from matplotlib.patches import Rectangle

    from explorer.views.figure import figure_of, panels, plain

    tree = diagram(_plan_of(plan))
    width, height = tree.width + 2, tree.height + 2  # The outermost lines lie within the figure.
    (axes,) = panels(ax)
    figure = figure_of(axes)
    if ax is None:
        figure.set_layout_engine("none")
        figure.set_size_inches(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        axes.set_position((0, 0, 1, 1))
    axes.set(xlim=(-1, width - 1), ylim=(height - 1, -1))
    axes.set_axis_off()
    if layout := figure.get_layout_engine():
        layout.execute(figure)  # This gives the axes the room that their ticks took, and so allows larger text.
    enlargement = min(axes.bbox.width / width, axes.bbox.height / height) * _POINTS_PER_INCH / figure.dpi
    font_points = round(FONT_POINTS * min(enlargement, _MAX_ENLARGEMENT), 2)

    for style, lines in (("-", tree.edges), (":", tree.omissions)):
        for line in lines:
            axes.plot(*zip(*line), linestyle=style, color=_LINE_COLOUR, linewidth=_LINE_WIDTH, zorder=0)
    for box in tree.boxes:
        corner = (box.x - box.width / 2, box.y)
        fill = f"#{FILLS[box.kind]}"
        axes.add_patch(Rectangle(corner, box.width, box.height, fc=fill, ec=_LINE_COLOUR, lw=_LINE_WIDTH))
    for text, x, y, centred in tree.labels:
        axes.text(x, y, plain(text), ha="center" if centred else "left", va="center_baseline", fontsize=font_points)
    return figure


def tikz_tree(plan: Plan | Request) -> str:
    r"""Return the figure of `plot_tree` as a `tikzpicture`, which needs no package but tikz.

    >>> tikz_tree(Request(n=576, plan="TC3(KA2(R16))")).splitlines()[-1]
    '\\end{tikzpicture}'
    """
    plan = _plan_of(plan)
    tree = diagram(plan)
    lines = [
        f"% {MARK}: {plan}, for {plan.problem}",
        rf"\begin{{tikzpicture}}[x=1pt, y=-1pt, draw=black!67, line width={_LINE_WIDTH}pt,",
        rf"  every node/.style={{inner sep=0pt, font=\fontsize{{{FONT_POINTS}}}{{{LINE_HEIGHT}}}\selectfont}}]",
    ]
    lines += [rf"\definecolor{{hqc{kind}}}{{HTML}}{{{colour.upper()}}}" for kind, colour in FILLS.items()]
    for style, segments in (("solid", tree.edges), ("densely dotted", tree.omissions)):
        lines += [rf"\draw[{style}] {_at(start)} -- {_at(end)};" for start, end in segments]
    for box in tree.boxes:
        corner = (box.x - box.width / 2, box.y)
        lines.append(rf"\draw[fill=hqc{box.kind}] {_at(corner)} rectangle +{_at((box.width, box.height))};")
    for text, x, y, centred in tree.labels:
        escaped = " ".join(map(_tikz_word, text.split()))
        lines.append(rf"\node[anchor={'mid' if centred else 'mid west'}] at {_at((x, y + 0.5))} {{{escaped}}};")
    return "\n".join([*lines, r"\end{tikzpicture}", ""])


def save_tree(plan: Plan | Request, out: str | Path) -> None:
    """Write a plan's tree figure to a file: TikZ to a .tex, or a .pdf, .svg or .png.

    It replaces a figure that it has saved before, but no other file.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_tree(Request(n=64, plan="KA2(R16)"), Path(folder, "tree.pdf"))
    ...     Path(folder, "tree.pdf").read_bytes()[:4]
    b'%PDF'
    """
    save_figure(out, lambda: plot_tree(plan), tikz=lambda: tikz_tree(plan))


def _plan_of(plan: Plan | Request) -> Plan:
    if isinstance(plan, Request):
        return plan.given_plan or explore(plan, top=1)["plan"].iloc[0]
    if not isinstance(plan, Plan):
        raise RequestError(f"{quoted(plan)} is no Plan and no Request; give text as in Request(level=1, plan=TEXT)")
    return plan


def _at(point: Point) -> str:
    return f"({point[0]:.1f},{point[1]:.1f})"


def _tikz_word(word: str) -> str:
    """Escape a word, and spell the figure's two signs beyond ASCII as LaTeX does."""
    return "".join(_TIKZ_SIGNS.get(char) or for_latex(char) for char in word)
