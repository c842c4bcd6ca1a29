"""The claim `product`: each kernel of a folder gives the right product for all operands.

A plan's text chooses the proof to try. It never makes a kernel "proved", and never excuses a proof that has failed.
"""

from codegen.prove.dense import prove_dense
from codegen.prove.kernels import Kernel, kernels_of
from codegen.prove.sparse.gaps import prove_gaps
from codegen.prove.sparse.rotations import prove_rotations
from codegen.prove.sparse.routing import prove_routed_operand
from codegen.prove.verdict import BeyondLimit, Binary, NotProved, Status, Verdict
from explorer.rules import RULES
from explorer.rules.sparse.rules import BARREL, DIRECT, GAPS

_CLAIM = "product"


def prove_product(binary: Binary) -> Verdict:
    """Return the status of the kernel of which the least is known, with the details of all."""
    kernels = kernels_of(binary.manifest)
    # A linker drops the kernels that the firmware never calls.
    linked = [kernel for kernel in kernels if binary.image.function(kernel.name)]
    verdicts = [_prove_kernel(binary, kernel) for kernel in linked]
    status = min((verdict.status for verdict in verdicts), key=list(Status).index, default=Status.NOT_CHECKED)
    details = [verdict.detail for verdict in verdicts]
    if len(linked) < len(kernels):
        details.append(f"The image has no {' or '.join(kernel.name for kernel in kernels if kernel not in linked)}.")
        if status is Status.PROVED:  # The code may be there under another name.
            status = Status.TESTED
    return Verdict(_CLAIM, status, " ".join(details))


def _prove_kernel(binary: Binary, kernel: Kernel) -> Verdict:
    try:
        return _try_proof(binary, kernel)
    except BeyondLimit as limit:
        return Verdict(_CLAIM, Status.TESTED, f"{kernel.name} is tested, since no proof covers {limit}.")
    except NotProved as reason:
        detail = f"{kernel.name} passes its tests, but {reason}."
        if own_rules := kernel.rule_names - {rule.name for rule in RULES}:
            detail += f" The manifest's plan has your rule {min(own_rules)}."
        return Verdict(_CLAIM, Status.NOT_PROVED, detail)


def _try_proof(binary: Binary, kernel: Kernel) -> Verdict:
    if kernel.weight and GAPS.name in kernel.rule_names:
        return Verdict(_CLAIM, Status.PROVED, prove_gaps(binary, kernel))
    if kernel.weight and kernel.rule_names & {DIRECT.name, BARREL.name}:
        return Verdict(_CLAIM, Status.PROVED, prove_rotations(binary, kernel))
    detail, handover = prove_dense(binary, kernel)
    if handover is None:
        return Verdict(_CLAIM, Status.PROVED, detail)
    try:
        return Verdict(_CLAIM, Status.PROVED, f"{detail} {prove_routed_operand(binary, kernel, handover)}")
    except BeyondLimit as limit:
        return Verdict(_CLAIM, Status.TESTED, f"{detail} Its routing is only tested, since no proof covers {limit}.")
