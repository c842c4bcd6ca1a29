"""The class of the frames that the toolkit returns. This module imports pandas, so it is imported late."""

from contextlib import suppress
from typing import Any

import pandas as pd

from explorer.tables.export import export, provenance
from explorer.tables.joining import keep_through_concat, keep_through_merge
from explorer.tables.text import html_note
from hqcpy import RequestError


class Results(pd.DataFrame):
    """A pandas frame that keeps its provenance when it is joined to others, and that Jupyter shows with it."""

    @property
    def _constructor(self) -> type["Results"]:
        """Tell pandas to keep this class for slices and other frames that it derives."""
        return Results

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> "Results":
        """pandas calls this on each frame that it derives, to hand on the `attrs` of those that it came from."""
        super().__finalize__(other, method, **options)  # type: ignore[misc]
        if method == "merge":
            keep_through_merge(self, other.left, other.right)
        elif method == "concat" and _stacks_rows(self, other.objs):
            keep_through_concat(self, other.objs)
        return self

    def _repr_html_(self) -> str | None:
        """Return the frame as HTML. pandas lays out one that is too long or cannot be exported."""
        max_rows = pd.get_option("display.max_rows")
        if not max_rows or len(self) <= max_rows:
            with suppress(RequestError):
                return export(self, "html")
        plain: str | None = pd.DataFrame(self)._repr_html_()  # type: ignore[operator]
        if plain is None:  # The user has turned HTML off.
            return None
        return html_note(provenance(self.attrs)) + plain


def _stacks_rows(whole: pd.DataFrame, parts: list[Any]) -> bool:
    """Return whether a frame holds the rows of some tables, one table after the other.

    pandas also uses `concat` to add one row that has no provenance, such as a total. That gets no new columns.
    """
    if not all(isinstance(part, pd.DataFrame) and (part.attrs or len(part) != 1 or "kind" in part) for part in parts):
        return False
    return len(whole) == sum(map(len, parts)) and whole.columns.is_unique
