"""Toeplitz matrix-vector products (TMVP), which give a product modulo x^n - 1 without ever holding its 2n bits.

A product in the ring is a matrix times the vector b, where the matrix holds a and its rotations. That is a Toeplitz
matrix, since each of its diagonals repeats one word. Cut into blocks, it is a Toeplitz matrix of Toeplitz matrices.
With the blocks of b numbered from the top, two blocks give

    c0 = T0 b0 + T1 b1 = T1 (b0 + b1) + (T0 + T1) b0
    c1 = T1 b0 + T2 b1 = T1 (b0 + b1) + (T1 + T2) b1

which takes three products, as Karatsuba's rule does. `transposition` derives such formulas from any bilinear rule. The
result is only a sum of products, with no interpolation that needs them all at once. So each product is made, added to
c and forgotten, which is what saves RAM.

In the formulas, W moves a block by one word. The transpose of a delay is a step ahead, so W T is T from its second
word on. The words of b count from the top, so W b is b moved down by one word.
"""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property, reduce
from math import ceil
from operator import xor
from typing import NamedTuple

from explorer.model.problem import WORD_BITS, WORD_MASK, Problem
from explorer.model.program.builder import ProductBuilder
from explorer.model.program.passes import Pass, Recorder, Word
from explorer.model.program.routines import NOTHING, View
from explorer.model.program.series import Factor, Series, W
from explorer.model.program.sums import shared_sums
from explorer.model.rule import Rule
from explorer.rules.bilinear import Bilinear
from explorer.rules.karatsuba import KA2, KA3
from explorer.rules.toom import TC3, TC4
from explorer.rules.transposition import BlockProduct, transposed
from hqcpy.errors import RequestError, quoted, require_int

_EXAMPLE_WORDS = (2, 3, 7, 23, 40)
_EXAMPLE_RING_LENGTHS = (70, 224, 1270)


class Toeplitz(Rule):
    """The transpose of a bilinear rule. It splits a ring or a Toeplitz product into blocks of `cut` words.

    >>> from explorer.kit import built_in, prove
    >>> prove(Toeplitz("TMVP5", built_in("KA5"))).symbolic
    True
    """

    unequal_operands = True

    def __init__(self, name: str, original: Bilinear) -> None:
        if not isinstance(original, Bilinear) or original.secret_blocks != original.blocks:
            raise RequestError(f"only a balanced split such as KA2 or TC3 has a transpose, not {quoted(original)}")
        self.name = name
        self.original = original
        self.blocks = original.blocks
        self.summary = f"Toeplitz product, the transpose of {original.summary}"

    @cached_property
    def products(self) -> list[BlockProduct]:
        """The formulas. Those that serve a single block of c come first, so that they can go straight into it."""
        return sorted(transposed(self.original), key=lambda product: len(_terms(product.weights)))

    def examples(self) -> Sequence[Problem]:
        matrices = [Problem(words=words, toeplitz=True) for words in _EXAMPLE_WORDS]
        return matrices + [Problem.ring(n) for n in _EXAMPLE_RING_LENGTHS]

    def applies(self, problem: Problem) -> bool:
        return problem.toeplitz or (problem.n is not None and problem.weight is None)

    def suits(self, problem: Problem, rules: Sequence[Rule]) -> bool:
        """The rule computes on words, so it is no match for wider limbs."""
        return problem.n is not None and not any(rule.widens for rule in rules)

    def choices(self, problem: Problem) -> Sequence[Mapping[str, int]]:
        return [{"cut": self._least_cut(problem)}]

    def _least_cut(self, problem: Problem) -> int:
        even_cut = ceil(_rows(problem) / self.blocks)
        # In a ring, neighbouring blocks of c share a word. They must not both add to it in the same step of a pass.
        return max(even_cut, 2) if problem.n else even_cut

    def record(self, r: ProductBuilder, settings: Mapping[str, int]) -> None:
        what = f"the cut of {self.name} on {r.problem}"
        k = require_int(what, settings["cut"], self._least_cut(r.problem), _rows(r.problem))
        split = _RingSplit(r, k) if r.problem.n else _Split(r, k)
        for product in self.products:
            split.add(product)
        if r.problem.n and r.problem.n % WORD_BITS:
            top = r.c.part(r.problem.words - 1, 1)
            r.sweep(_masking(WORD_MASK >> (r.problem.bits - r.problem.n)), old=top, new=top)


def _rows(problem: Problem) -> int:
    """Return the rows of the matrix. A ring has one more, whose high words belong to word 0 of the result."""
    return problem.words + 1 if problem.n else problem.words


class _Term(NamedTuple):
    """A block times a power of W."""

    block: int
    power: int


@cache
def _terms(factors: tuple[Factor, ...]) -> tuple[_Term, ...]:
    """Return the terms of the sum of all factors[i] * block i."""
    return tuple(_Term(block, power) for block, factor in enumerate(factors) for power in factor.powers)


class _Split:
    """The recording of a Toeplitz product in blocks of k words. The last blocks may be short or empty."""

    def __init__(self, r: ProductBuilder, k: int) -> None:
        self.r = r
        self.k = k
        self._written: set[int] = set()  # These blocks of c hold a product already.

    def add(self, product: BlockProduct) -> None:
        """Record one product, and add it to c."""
        r = self.r
        terms = tuple(term for term in _terms(product.weights) if self._rows_of(term.block))
        if not terms:
            return
        words = max(self._rows_of(block) + power for block, power in terms)
        matrix = self._matrix(product, 2 * words - 1)
        vector = self._vector(terms, words)
        subproblem = Problem(words=words, toeplitz=True, publics=r.problem.publics)
        block, power = terms[0]
        if len(terms) == 1 and power == 0 and not self._holds_a_sum(block):
            r.solve(subproblem, r.c.part(2 * block * self.k, 2 * words), matrix, vector)
        else:
            result = r.temporary(2 * words, like=r.c)
            r.solve(subproblem, result, matrix, vector)
            self._distribute(result, terms)
        self._written.update(term.block for term in terms)

    def _rows_of(self, block: int) -> int:
        return max(0, min(self.k, _rows(self.r.problem) - block * self.k))

    def _holds_a_sum(self, block: int) -> bool:
        return block in self._written

    def _matrix(self, product: BlockProduct, diagonals: int) -> View:
        """Record the matrix of a product, and return its view. A matrix that is one block of a is not copied."""
        a = self.r.a
        blocks = {f"T{d}": a.part(d * self.k, a.length) for d, _ in _terms(product.numerators)}
        if product.denominator.bits == 1 and [power for _, power in _terms(product.numerators)] == [0]:
            (block,) = blocks.values()
            if block.length >= diagonals:
                return block.part(0, diagonals)
        return self._combined(product, diagonals, blocks, shift=None)

    def _combined(self, product: BlockProduct, diagonals: int, streams: Mapping[str, View], shift: int | None) -> View:
        matrix = self.r.temporary(diagonals, like=self.r.a)
        pass_, lag = _combination(product, shift)
        self.r.sweep(pass_, matrix=matrix.starting_at(lag), **streams)
        return matrix

    def _vector(self, terms: Sequence[_Term], words: int) -> View:
        """Record the vector of a product, and return its view. The blocks of b are aligned at their top words."""
        b = self.r.b
        streams = {}
        for i, (block, power) in enumerate(terms):
            end = max(0, b.length - block * self.k)
            length = min(self.k, end)
            streams[f"term{i}"] = b.part(end - length, length).starting_at(words - power - length)
        if len(terms) == 1 and streams["term0"].length == words:
            return streams["term0"]
        vector = self.r.temporary(words)
        self.r.sweep(_sum(len(terms)), vector=vector, **streams)
        return vector

    def _distribute(self, result: View, terms: tuple[_Term, ...]) -> None:
        """Record the addition of a product's result to the blocks of c that the terms name."""
        streams = {}
        for half, entries in zip(_HALVES, _low_and_high(result)):
            for _, power in terms:
                streams[f"{half}{power}"] = entries.part(power, self.k)
        for block in dict.fromkeys(term.block for term in terms):
            for half, view in zip(_HALVES, self._block_of_c(block)):
                streams[f"new_{half}{block}"] = view
                streams[f"old_{half}{block}"] = view if self._holds_a_sum(block) else NOTHING
        self.r.sweep(_distribution(terms), **streams)

    def _block_of_c(self, block: int) -> tuple[View, View]:
        """Return the streams that the low and the high words of a block's rows are added to."""
        return _low_and_high(self.r.c.part(2 * block * self.k, 2 * self.k))


class _RingSplit(_Split):
    """The same for a ring, whose matrix is never stored.

    Its diagonals are the words of a + a x^n, shifted up so that the second a begins at a word: first a shifted copy
    of a, and then a itself. The low word of row i belongs to word i - 1 of c, and its high word to word i.
    """

    def __init__(self, r: ProductBuilder, k: int) -> None:
        super().__init__(r, k)
        r.copy(r.c, NOTHING)

    def _holds_a_sum(self, block: int) -> bool:
        return True

    def _matrix(self, product: BlockProduct, diagonals: int) -> View:
        a, problem = self.r.a, self.r.problem
        assert problem.n
        streams = {}
        for d, _ in _terms(product.numerators):
            first = d * self.k
            streams[f"shifted{d}"] = a.part(first, a.length)
            streams[f"below{d}"] = a.window(first - 1, a.length - first)
            streams[f"T{d}"] = a.window(first - a.length, 2 * a.length)
        return self._combined(product, diagonals, streams, shift=problem.bits - problem.n)

    def _block_of_c(self, block: int) -> tuple[View, View]:
        return self.r.c.window(block * self.k - 1, self.k), self.r.c.part(block * self.k, self.k)


_HALVES = ("low", "high")


def _low_and_high(entries: View) -> tuple[View, View]:
    """Return the low and the high words of the result of a Toeplitz product."""
    return entries.every(2), entries.part(1, entries.length).every(2)


@cache
def _combination(product: BlockProduct, shift: int | None) -> tuple[Pass, int]:
    """Return the pass that computes the matrix of a product, and the step at which its first word comes out.

    In a ring, a block also has a part that is shifted up by `shift` bits.
    """
    p = Recorder()

    def word_of_block(d: int) -> Word:
        word = p.load(f"T{d}")
        if shift is not None:
            word ^= p.load(f"shifted{d}") << shift
        if shift:
            word ^= p.load(f"below{d}") >> (WORD_BITS - shift)
        return word

    terms = _terms(product.numerators)
    blocks = list(dict.fromkeys(term.block for term in terms))
    degree = max(term.power for term in terms)
    by_power = [[blocks.index(block) for block, own in terms if own == power] for power in range(degree + 1)]
    # A `Series` delays where the formula steps ahead, so both polynomials are reversed. This is Horner's rule.
    total, *later = [Series(word, 0, None) for word in shared_sums(list(map(word_of_block, blocks)), by_power)]
    for series in later:
        total = total * W + series
    top_power = product.denominator.powers[-1]
    reversed_denominator = Factor(sum(1 << (top_power - power) for power in product.denominator.powers))
    matrix = total * W**top_power / (reversed_denominator * W**degree)
    p.store("matrix", matrix.word)
    return p.finish("combine blocks of the matrix"), matrix.lag


@cache
def _sum(terms: int) -> Pass:
    p = Recorder()
    p.store("vector", reduce(xor, p.loads("term", terms)))
    return p.finish("add blocks of the vector")


@cache
def _distribution(terms: tuple[_Term, ...]) -> Pass:
    """Return the pass that adds a result to blocks of c. It has a stream of the result for each power of W."""
    p = Recorder()
    for half in _HALVES:
        for block in dict.fromkeys(term.block for term in terms):
            addend = reduce(xor, [p.load(f"{half}{power}") for own, power in terms if own == block])
            p.store(f"new_{half}{block}", p.load(f"old_{half}{block}") ^ addend)
    return p.finish("add a product to the result")


@cache
def _masking(mask: int) -> Pass:
    p = Recorder()
    p.store("new", p.load("old") & mask)
    return p.finish("clear the unused top bits")


TMVP2 = Toeplitz("TMVP2", KA2)
TMVP3 = Toeplitz("TMVP3", KA3)
TMVP3T = Toeplitz("TMVP3T", TC3)
TMVP4 = Toeplitz("TMVP4", TC4)
TOEPLITZ = (TMVP4, TMVP3T, TMVP3, TMVP2)
