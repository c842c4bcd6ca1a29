"""The parts of the panel that only show the session, each as HTML. All that a user wrote is escaped here."""

from html import escape

import pandas as pd

from explorer.panel.pictures import MEMORIES, pareto_svg, tree_svg
from explorer.panel.session import Session
from explorer.planning.counting import count_operations, total_counts
from explorer.pricing.cost import Prediction
from explorer.tables.export import export
from explorer.tables.text import for_reading, html_note

_LEGEND = (
    "Click a point to see its plan. Dark points are the best for that plot's memory, light ones gain in the other "
    "memory, and grey ones exceed a limit."
)


def answer(session: Session) -> str:
    """Return the request, and the costs of its fastest plan or the reason why there is none."""
    subject = f"<p><b>{escape(str(session.request))}</b></p>" if session.request else ""
    if session.search_error:
        return subject + _error(session.search_error)
    if not session.fastest:
        return f"{subject}<p>Searching…</p>"
    return f"{subject}<p>Fastest found: {_costs(session.fastest)}.</p>"


def plots(session: Session) -> str:
    if not session.request or not session.front:
        return ""
    drawn = [pareto_svg(session.front, session.shown, session.request.limits, memory) for memory in MEMORIES]
    note = "This is a draft. The full search is running…" if session.is_draft else _LEGEND
    return f'<div class="hqc-row">{"".join(drawn)}</div>{html_note(note)}'


def price(session: Session) -> str:
    """Return the costs of the shown plan, or the reason why its text is no plan."""
    if session.plan_error:
        return _error(session.plan_error)
    shown, fastest = session.shown, session.fastest
    if not shown or not session.request:
        return ""
    sentences = [f"This plan: {_costs(shown)}."]
    if fastest and shown.cycles != fastest.cycles:
        sentences.append(f"That is {shown.cycles / fastest.cycles - 1:+.1%} in cycles against the fastest found.")
    for name, limit in session.request.limits._asdict().items():
        if limit and getattr(shown, name) > limit:
            sentences.append(f'<span class="hqc-error">It exceeds the limit on {MEMORIES.get(name, "loops")}.</span>')
    if session.has_holes:
        sentences.append(f"<br>With its holes filled: <code>{escape(str(shown.plan))}</code>")
    return f"<p>{' '.join(sentences)}</p>"


def details(session: Session) -> str:
    """Return the shown plan's tree, its counts, and those by level. Kinds that it never runs are left out."""
    if not session.plan:
        return ""
    totals = {kind: number for kind, number in total_counts(session.plan).items() if number}
    rows = [{"operation": kind, "count": number} for kind, number in totals.items()]
    counts = for_reading(rows, "", "html")
    levels = count_operations(session.plan, by="level")[["rule", "words", "calls", *totals]]
    by_level = export(levels, "html", caption="The same counts, by level of the tree")
    return f'<div class="hqc-row">{tree_svg(session.plan)}{counts}</div>{by_level}'


def timings(session: Session) -> str:
    """Return the plans that were built, the latest first, and the reason if the last build failed."""
    error = _error(session.build_error) if session.build_error else ""
    if not session.timings:
        return error
    rows = [_timing_row(table) for table in reversed(session.timings)]
    compilers = dict.fromkeys(table.attrs["compiler"] for table in session.timings)
    caption = f"Checked and timed, with RAM and flash as built by {'; '.join(compilers)}"
    return error + for_reading(rows, caption, "html")


def _timing_row(table: pd.DataFrame) -> dict[str, object]:
    (row,) = table.to_dict("records")
    target = table.attrs["target"]
    if "path" in row:
        target += f" {row['path']}"
    figures = {name: row[name] for name in ("predicted", "error_percent", "ram", "flash")}
    built = {"n": table.attrs["n"], "target": target, "cycles": row["cycles"], "kind": table.attrs["kind"]}
    return {**built, **figures, "plan": str(row["plan"])}


def _costs(plan: Prediction) -> str:
    return f"<b>{plan.cycles:,}</b> cycles, <b>{plan.ram:,}</b> B of RAM, <b>{plan.flash:,}</b> B of flash (predicted)"


def _error(message: str) -> str:
    return f'<p class="hqc-error" role="alert">{escape(message)}</p>'
