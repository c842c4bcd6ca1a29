"""`interact`, which opens the panel. Its libraries are an extra, and nothing imports them before that."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from explorer.planning.request import Request
from hqcpy.errors import RequestError, quoted

if TYPE_CHECKING:
    import pandas as pd

    from explorer.panel.widgets import Panel


def interact(request: Request) -> Panel:
    """Return a Jupyter panel in which to vary a request by hand, look at its plans, edit one, and build and time it.

    The panel displays as the last line of a cell. Its `request`, `plan` and `timings` follow what you do in it, so that
    a later cell can go on from there.

    >>> panel = interact(Request(n=256, only="KA2,R16"))
    >>> print(panel.plan)
    KA2(KA2(KA2(R16)))
    >>> panel.rules["KA2"].value = False  # This is what a click on the switch does.
    >>> print(panel.plan, panel.request.without)
    R16 ('KA2',)
    """
    if not isinstance(request, Request):
        raise RequestError(f"interact takes a Request, such as Request(level=1), not {quoted(request)}")
    for library in ("ipywidgets", "anywidget"):
        if find_spec(library) is None:
            raise RequestError(
                f"the panel needs {library}; in a clone, run: pip install '.[notebooks]', and then restart Jupyter"
            )
    from explorer.panel.session import Session
    from explorer.panel.widgets import Panel

    return Panel(Session(request, build_and_time))


def build_and_time(request: Request) -> pd.DataFrame:
    """Build, check and time a request's plan.

    This is the only code in `explorer` that calls on `codegen`, and it runs only when the user presses the button.
    """
    from codegen import tune

    return tune(request, top=1, jobs=1, progress=False)
