"""The proof of a dense product."""

from codegen.prove.kernels import Kernel
from codegen.prove.verdict import Binary, NotProved


def prove_dense(binary: Binary, kernel: Kernel) -> str:
    raise NotProved("the proof is not written yet")
