"""The buffers of a sparse product, filled with values that stand for every dense operand and every support."""

from typing import Any

import numpy as np

from codegen.prove.interpreter import Interpreter
from codegen.prove.kernels import WORK_ALIGNMENT, Kernel
from codegen.prove.memory import Pointer, Region
from codegen.prove.sparse.cases import CaseDomain
from codegen.prove.verdict import BeyondLimit, NotProved
from explorer.model.problem import WORD_BYTES

MAX_RING_BITS = 1 << 17  # A table has a column for each position, and a proof keeps some hundred tables.


class SparseOperands:
    """Public operand k is source k. Each position is a secret of its own, with the values 0 to n - 1."""

    def __init__(self, kernel: Kernel, domain: CaseDomain) -> None:
        assert kernel.weight
        if kernel.n == 1:  # A position would be a constant, and could not be told from the others.
            raise BeyondLimit("a ring of one bit")
        if kernel.n > MAX_RING_BITS:
            raise BeyondLimit(f"a sparse product in a ring of more than {MAX_RING_BITS:,} bits")
        self._kernel = kernel
        self._domain = domain
        self.used = [mask for mask in kernel.word_masks for _ in range(kernel.publics)]
        self.positions = [f"position {index}" for index in range(kernel.weight)]
        a_words = self.vectors([domain.window(way) for way in range(kernel.publics)])
        every_position = domain.known(np.arange(kernel.n), self.positions[0])
        self.a = Region("a", a_words, writable=False)
        self.b = Region("b", [domain.renamed(every_position, name) for name in self.positions], writable=False)
        self.c = Interpreter.unknown_region("c", len(a_words), domain)
        self.work = Interpreter.unknown_region("work", kernel.work_bytes // WORD_BYTES, domain, WORK_ALIGNMENT)

    @property
    def arguments(self) -> list[Pointer]:
        return [self.c.start, self.a.start, self.b.start, self.work.start]

    def vectors(self, first_words: list[Any]) -> list[Any]:
        """Return the words of one vector for each public operand, in turn and with the unused bits zero."""
        return [
            self._domain.masked(self._domain.word(first, index), used)
            for index, used in enumerate(self._kernel.word_masks)
            for first in first_words
        ]

    def require_result(self, first_words: list[Any]) -> None:
        """Require that c holds the vectors which begin with these words."""
        for index, (word, wanted) in enumerate(zip(self.c.words, self.vectors(first_words), strict=True)):
            if not self._domain.is_same(word, wanted):
                raise NotProved(f"word {index} of c is not shown to be that of the product")
