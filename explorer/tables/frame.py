"""The class of the frames that the toolkit returns. This module imports pandas, so it is imported late."""

from contextlib import suppress

import pandas as pd

from explorer.tables.export import export
from hqcpy import RequestError


class Results(pd.DataFrame):
    """A pandas frame that Jupyter shows with whole plans, grouped digits and its provenance."""

    @property
    def _constructor(self) -> type["Results"]:
        """Tell pandas to keep this class for slices and other frames that it derives."""
        return Results

    def _repr_html_(self) -> str | None:
        """Return the frame as HTML. One that is too long or cannot be exported is left to pandas."""
        max_rows = pd.get_option("display.max_rows")
        if not max_rows or len(self) <= max_rows:
            with suppress(RequestError):
                return export(self, "html")
        plain: str | None = pd.DataFrame(self)._repr_html_()  # type: ignore[operator]
        return plain
