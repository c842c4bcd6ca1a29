"""The claim `product`: each kernel of a folder gives the right product for all operands."""

from codegen.prove.dense import prove_dense
from codegen.prove.kernels import Kernel, kernels_of
from codegen.prove.verdict import Binary, NotProved, Status, Verdict

CLAIM = "product"


def prove_product(binary: Binary) -> Verdict:
    """Return the verdict of the kernel of which the least is known, with the details of all."""
    verdicts = [_prove_kernel(binary, kernel) for kernel in kernels_of(binary.manifest)]
    status = min((verdict.status for verdict in verdicts), key=list(Status).index)
    return Verdict(CLAIM, status, " ".join(verdict.detail for verdict in verdicts))


def _prove_kernel(binary: Binary, kernel: Kernel) -> Verdict:
    try:
        if kernel.weight is None:
            return Verdict(CLAIM, Status.PROVED, prove_dense(binary, kernel))
    except NotProved as reason:
        return Verdict(CLAIM, Status.NOT_PROVED, f"{kernel.name} passes its tests, but {reason}.")
    return Verdict(CLAIM, Status.TESTED, f"{kernel.name} is tested: no proof covers its plan.")
