"""A KEM's figures beside the published record."""

from codegen.check import Measurement
from explorer import published


def beside_records(measured: Measurement) -> list[dict[str, object]]:
    """A row for each operation. The record may be for another revision, which the row names."""
    records = published().query(f"record and n == {measured.manifest.n}").sort_values("cycles")
    return [
        {
            "operation": operation,
            "cycles": cycles,
            "published": int(best["cycles"]),
            "speed-up": f"{best['cycles'] / cycles:.1f}x",
            "by": f"{best['work']}, for {best['specification']}",
        }
        for operation, cycles in measured.cycles.items()
        for best in records[records["operation"] == operation].to_dict("records")[:1]
    ]
