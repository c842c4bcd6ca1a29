"""A KEM's figures beside the published record."""

from codegen.check.measurement import Measurement
from explorer import published


def beside_records(measured: Measurement) -> list[dict[str, object]]:
    """A row for each operation. The record may be for another revision, which the row names."""
    manifest = measured.manifest
    records = published(manifest.target_chip.core).query(f"record and n == {manifest.n}").sort_values("cycles")
    return [
        {
            "operation": operation,
            "cycles": cycles,
            "published": int(best["cycles"]),
            "speed-up": f"{best['cycles'] / cycles:.1f}x",
            "by": f"{best['work']}, for {best['specification']}"
            + ", with an accelerator" * ("accelerator" in best["method"]),
        }
        for operation, cycles in measured.cycles.items()
        for best in records[records["operation"] == operation].to_dict("records")[:1]
    ]
