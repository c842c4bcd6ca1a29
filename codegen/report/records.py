"""`beside_records` compares a KEM's cycles with the fewest that were published for its core and ring."""

from codegen.check.measurement import Measurement
from explorer import published


def beside_records(measured: Measurement) -> list[dict[str, object]]:
    """Return a row for each operation that has a record. That may be for another revision, which the row names."""
    manifest = measured.manifest
    records = published(manifest.target_chip.core).query(f"record and n == {manifest.n}").sort_values("cycles")
    rows: list[dict[str, object]] = []
    for operation, cycles in measured.cycles.items():
        fastest_first = records[records["operation"] == operation].to_dict("records")
        if not fastest_first:
            continue
        best = fastest_first[0]
        credit = f"{best['work']}, for {best['specification']}"
        if "accelerator" in best["method"]:
            credit += ", with an accelerator"
        rows.append(
            {
                "operation": operation,
                "cycles": cycles,
                "published": int(best["cycles"]),
                "speed-up": f"{best['cycles'] / cycles:.1f}x",
                "by": credit,
            }
        )
    return rows
