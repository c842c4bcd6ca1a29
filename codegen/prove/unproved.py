"""The claims for which no proof is tried: those that the usual checks test, and those that nothing checks."""

from codegen.check.measurement import Measurement
from codegen.emit.folder import describe_edits
from codegen.prove.verdict import Status, Verdict


def unproved_claims(measured: Measurement) -> list[Verdict]:
    return [
        Verdict(
            "results", Status.TESTED, f"They equal the reference's on chosen inputs, as built by {measured.compiler}."
        ),
        Verdict(
            "bounds", Status.TESTED, "Those runs show no access outside a buffer, and no more stack than is stated."
        ),
        _leakage(measured),
        _wiping(measured),
        *_origin(measured),
        Verdict("power", Status.NOT_CHECKED, "No leakage class resists power analysis or fault attacks."),
    ]


def _origin(measured: Measurement) -> list[Verdict]:
    """Return a row that names the edited files if there are any, and one on an image that the user has linked."""
    rows = []
    if measured.edits:
        detail = f"The code is judged as it stands, and {describe_edits(measured.edits)}."
        rows.append(Verdict("files", Status.TESTED, detail))
    if measured.same_code:
        rows.append(Verdict("image", Status.TESTED, f"The image is judged as it is; {measured.same_code}."))
    return rows


def _leakage(measured: Measurement) -> Verdict:
    leakage = measured.manifest.leakage_class
    if not leakage.hides:
        return Verdict("leakage", Status.NOT_CHECKED, f"Class {leakage.name} promises nothing.")
    if channels := measured.unchecked_channels:
        return Verdict("leakage", Status.NOT_CHECKED, f"Nothing here can look at {', '.join(channels)}.")
    detail = f"In those runs, no secret reaches what class {leakage.name} hides."
    if code := measured.unchecked_code:
        detail += f" These did not run, and are not checked: {', '.join(code)}."
    return Verdict("leakage", Status.TESTED, detail)


def _wiping(measured: Measurement) -> Verdict:
    manifest = measured.manifest
    if manifest.kind != "kem":
        return Verdict("wiping", Status.NOT_CHECKED, "A product leaves secrets behind, which its caller must wipe.")
    if not manifest.leakage_class.hides:
        return Verdict("wiping", Status.NOT_CHECKED, f"Class {manifest.leakage} promises nothing.")
    return Verdict("wiping", Status.TESTED, "Those runs leave no secret in work, on the stack or in a register.")
