"""Reading what pqm4 stores, as one table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from codegen.pqm4.results.files import read_files
from codegen.pqm4.results.spreadsheet import read_csv
from codegen.pqm4.tables import NAMES, TIMES, WHOLE, frame
from hqcpy import RequestError
from hqcpy.errors import choose

if TYPE_CHECKING:
    import pandas as pd

_KINDS = {kind: kind for kind in ("measured", "published", "emulated")}


def read_results(path: str | Path, *, kind: str) -> pd.DataFrame:
    """pqm4's benchmarks.csv, its benchmarks/ folder, or any folder or file in that, as one table.

    The files do not say where they ran, so `kind` does: "measured" on a board, "published", or "emulated" by QEMU,
    whose times are left out.
    """
    path, kind = Path(path), choose("kind of figures", kind, _KINDS)
    is_csv = not path.is_dir() and path.suffix.lower() in (".csv", ".tsv")
    table = read_csv(path) if is_csv else read_files(path, kind)
    rows = [
        dict(zip(NAMES, (*implementation, operation)))
        | {name: value for name, value in figures.items() if kind != "emulated" or name not in TIMES}
        | operations.get(WHOLE, {})
        for implementation, operations in table.items()
        for operation, figures in operations.items()
        if operation != WHOLE or len(operations) == 1
    ]
    if not rows:
        raise RequestError(f"{path} holds no results of pqm4")
    return frame(rows, kind=kind)
