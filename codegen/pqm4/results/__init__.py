"""`read_results` reads the results that pqm4 stores, as files or as a spreadsheet, into one table."""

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
    """Return pqm4's benchmarks.csv, its benchmarks/ folder, or any folder or file in that, as one table.

    The files do not say where they ran, so `kind` does: "measured" on a board, "published", or "emulated" by QEMU,
    whose times are left out.

    The figures in this example are made up:

    >>> import tempfile
    >>> CSV = '''Memory Evaluation
    ... Scheme,Implementation,Key Generation [bytes],Encapsulation [bytes],Decapsulation [bytes]
    ... toy,m4f,100,200,300'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "benchmarks.csv").write_text(CSV)
    ...     read_results(Path(folder, "benchmarks.csv"), kind="measured").loc["toy", "m4f"]["stack"].to_dict()
    {'keygen': 100, 'encaps': 200, 'decaps': 300}
    """
    path = Path(path)
    kind = choose("kind of figures", kind, _KINDS)
    has_cycles = kind != "emulated"
    is_csv = not path.is_dir() and path.suffix.lower() in (".csv", ".tsv")
    results = read_csv(path) if is_csv else read_files(path, has_cycles=has_cycles)

    rows = []
    for implementation, operations in results.items():
        sizes = operations.get(WHOLE, {})
        for operation, figures in operations.items():
            if operation == WHOLE and len(operations) > 1:
                continue  # The sizes get a row of their own only if there is no operation to carry them.
            if not has_cycles:
                figures = {name: value for name, value in figures.items() if name not in TIMES}
            names = dict(zip(NAMES, (*implementation, operation)))
            rows.append(names | figures | sizes)
    if not rows:
        raise RequestError(f"{path} holds no results of pqm4")
    return frame(rows, kind=kind)
