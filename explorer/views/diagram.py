"""The layout of a plan's tree figure, as boxes, lines and labels that matplotlib and TikZ both draw.

A whole tree has thousands of nodes, so each row shows only the products of one box of each rule in the row above. The
margin counts the products of the whole tree at that depth. Lengths are in points, and y grows downwards.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from explorer.model.plan import Plan
from explorer.model.problem import WORD, Problem
from explorer.tables.latex import text_width
from explorer.views.steps import procedure_name

FONT_POINTS = 7
LINE_HEIGHT = 8.5
FILLS = {"split": "dbe9f6", "leaf": "fbe3c8", "steps": "f2f2f2"}  # These are the colours of the kinds of box, as RGB.

_WIDTH = 236  # This leaves a hair to spare in a column of 84 mm.
_WIDEST_FONT = 1.2  # matplotlib's font is so much wider than LaTeX's.
_PADDING = 2
_BOX_GAP = 3
_ROW_GAP = 13
_MAX_STEP_LINES = 8
_MAX_NAME_CHARACTERS = 24

Point = tuple[float, float]


@dataclass(eq=False)
class Box:
    """Some products, or the fixed steps of a rule. `x` and `y` give the middle of its upper edge."""

    lines: list[str]
    kind: str  # This is a key of `FILLS`.
    plan: Plan | None = None  # The longest of its products has this plan.
    parent: Box | None = None
    x: float = 0
    y: float = 0

    @property
    def width(self) -> float:
        return _width_of(self.lines) + 2 * _PADDING

    @property
    def height(self) -> float:
        return _height_of(self.lines)


class Label(NamedTuple):
    """A line of text, whose middle is at the height `y`. It begins at `x`, or is centred there."""

    text: str
    x: float
    y: float
    centred: bool


class Diagram(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    edges: list[tuple[Point, Point]]
    omissions: list[tuple[Point, Point]]  # A dotted line hangs from each box whose products are not shown.
    labels: list[Label]


def diagram(plan: Plan) -> Diagram:
    """Lay a plan out, with a row of boxes for each level."""
    notes = [_note(level) for level in _levels(plan)]
    margin = max(map(_width_of, notes)) + 2 * _BOX_GAP
    rows = [[_box(Counter([plan]), None)]]
    while row := _row_below(rows[-1], _WIDTH - margin):
        rows.append(row)
    tree_width = max(map(_row_width, rows))

    labels = []
    y = 0.0
    for depth, row in enumerate(rows):
        _place(row, y, tree_width)
        for box in row:
            labels += _labels(box.lines, box.x, y, centred=True)
        note = notes[depth] if depth < len(notes) else []  # The last row may hold only steps.
        labels += _labels(note, tree_width + 2 * _BOX_GAP, y, centred=False)
        y += max(_height_of(note), *(box.height for box in row)) + _ROW_GAP

    boxes = [box for row in rows for box in row]
    opened = {box.parent for box in boxes}
    edges = [(_below(box.parent), (box.x, box.y)) for box in boxes if box.parent]
    closed = [box for box in boxes if box.kind == "split" and box not in opened]
    omissions = [(_below(box), _below(box, _ROW_GAP / 2)) for box in closed]
    return Diagram(tree_width + margin, y - _ROW_GAP, boxes, edges, omissions, labels)


def _products(plan: Plan) -> Counter[Plan]:
    """Return how often the top of a plan calls each of its children."""
    return Counter({child: plan.routine.calls[child.problem] for child in plan.children})


def _levels(plan: Plan) -> list[Counter[Plan]]:
    """Return how often each subplan runs at each depth of the whole tree."""
    levels = []
    level = Counter([plan])
    while level:
        levels.append(level)
        level = Counter()
        for node, calls in levels[-1].items():
            for child, times in _products(node).items():
                level[child] += calls * times
    return levels


def _note(level: Counter[Plan]) -> list[str]:
    """Return the lines that stand beside a row, such as "25 products" and "62-64 words"."""
    count = level.total()
    lines = [f"{count:,} product" if count == 1 else f"{count:,} products"]
    problems = [node.problem for node in level]
    limbs = {problem.limb for problem in problems}
    if limbs == {WORD}:
        lengths = _range(problem.words for problem in problems)
        lines.append("1 word" if lengths == "1" else f"{lengths} words")
    elif len(limbs) == 1:
        lines.append(f"{_range(problem.words for problem in problems)} \N{MULTIPLICATION SIGN} {limbs.pop().bits} bits")
    return lines


def _range(lengths: Iterable[int]) -> str:
    shortest, *longer = sorted(set(lengths))
    return f"{shortest}\N{EN DASH}{longer[-1]}" if longer else str(shortest)


def _size(problems: Sequence[Problem]) -> str:
    """Return the length of some problems in limbs, or that of their ring in bits."""
    first = problems[0]
    if first.n is None:
        return _range(problem.words for problem in problems)
    if first.weight:
        return f"n = {first.n}, w = {first.weight}"
    return f"n = {first.n}"


def _box(products: Counter[Plan], parent: Box | None) -> Box:
    """Return one box for some products, which all have the same rule."""
    longest = max(products, key=lambda plan: plan.problem.words)
    name = longest.rule.name
    if products.total() > 1:
        name = _times(products.total(), name)
    size = _size([plan.problem for plan in products])
    return Box([name, size], "split" if longest.children else "leaf", longest, parent)


def _times(count: int, name: str) -> str:
    return f"{count:,} \N{MULTIPLICATION SIGN} {name}"


def _steps_box(plan: Plan, parent: Box) -> list[Box]:
    """Return a box that lists the fixed steps of a rule, such as the transforms of a FAFFT, if it has any."""
    calls = Counter[str]()
    for procedure, times in plan.routine.procedures.items():
        calls[procedure_name(procedure)[:_MAX_NAME_CHARACTERS]] += times
    lines = [_times(times, name) for name, times in calls.items()]
    if len(lines) > _MAX_STEP_LINES:
        lines[_MAX_STEP_LINES - 1 :] = [f"and {len(lines) - _MAX_STEP_LINES + 1} more"]
    return [Box(lines, "steps", None, parent)] if lines else []


def _ways_to_open(parent: Box) -> list[list[Box]]:
    """Return the boxes that can stand below a box: one for each product, or for each subplan, or for each rule."""
    if parent.plan is None:
        return [[]]
    products = _products(parent.plan)

    def grouped(key: Callable[[Plan], Hashable]) -> list[Box]:
        groups = defaultdict[Hashable, Counter[Plan]](Counter)
        for child, times in products.items():
            groups[key(child)][child] = times
        return [_box(group, parent) for group in groups.values()]

    ways = [grouped(lambda child: child), grouped(lambda child: child.rule.name)]
    if products.total() * _BOX_GAP < _WIDTH:
        ways.insert(0, [_box(Counter([child]), parent) for child in products.elements()])
    return [_steps_box(parent.plan, parent) + way for way in ways]


def _row_below(row: list[Box], room: float) -> list[Box]:
    """Open one box of each rule in a row, in as much detail as there is room for. The deepest is opened in any case."""
    middle = (len(row) - 1) / 2
    by_rule: dict[str, Box] = {}
    for _, box in sorted(enumerate(row), key=lambda item: (-_depth(item[1]), abs(item[0] - middle))):
        if box.plan:
            by_rule.setdefault(box.plan.rule.name, box)

    ways = [_ways_to_open(box) for box in by_rule.values()]
    while len(ways) > 1 and _row_width([box for options in ways for box in options[-1]]) > room:
        ways.pop()
    chosen = [options[-1] for options in ways]
    for i, options in enumerate(ways):
        others = [box for j, boxes in enumerate(chosen) if j != i for box in boxes]
        chosen[i] = next((boxes for boxes in options if _row_width(boxes + others) <= room), options[-1])
    below = [box for boxes in chosen for box in boxes]
    return [box for parent in row for box in below if box.parent is parent]


def _depth(box: Box) -> int:
    return len(_levels(box.plan)) if box.plan else 0


def _width_of(lines: Sequence[str]) -> float:
    # The table of widths has the signs of ASCII, and these two are no wider than theirs.
    in_ascii = str.maketrans("\N{MULTIPLICATION SIGN}\N{EN DASH}", "+0")
    return max(text_width(line.translate(in_ascii), _WIDEST_FONT * FONT_POINTS) for line in lines)


def _height_of(lines: Sequence[str]) -> float:
    return LINE_HEIGHT * len(lines) + 2 * _PADDING


def _row_width(row: Sequence[Box]) -> float:
    return sum(box.width + _BOX_GAP for box in row) - _BOX_GAP


def _place(row: list[Box], y: float, room: float) -> None:
    """Set a row's boxes side by side, as nearly below their parents as the room allows."""
    row[0].x = row[0].width / 2
    for left, right in pairwise(row):
        right.x = left.x + (left.width + right.width) / 2 + _BOX_GAP
    shift = sum((box.parent.x if box.parent else room / 2) - box.x for box in row) / len(row)
    shift = min(max(shift, 0), room - _row_width(row))
    for box in row:
        box.x += shift
        box.y = y


def _labels(lines: Sequence[str], x: float, top: float, *, centred: bool) -> list[Label]:
    return [Label(line, x, top + _PADDING + (i + 0.5) * LINE_HEIGHT, centred) for i, line in enumerate(lines)]


def _below(box: Box, distance: float = 0) -> Point:
    return box.x, box.y + box.height + distance
