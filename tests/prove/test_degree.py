"""The classes of `Degree` are held to the exact polynomials of random programs, whose few input bits are enumerated."""

import random

import numpy as np
import pytest

from codegen.prove.domains.degree import Degree, DegreeDomain
from codegen.run.lifted import ARITHMETIC

BITS_OF_A, BITS_OF_B, WILD_BITS = 4, 3, 1
VARIABLES = BITS_OF_A + BITS_OF_B + WILD_BITS
MASK = 0xFFFFFFFF


def kind_of(monomial):
    """Return the index of the mask that must allow this product of input bits."""
    in_a = (monomial % (1 << BITS_OF_A)).bit_count()
    in_b = ((monomial >> BITS_OF_A) % (1 << BITS_OF_B)).bit_count()
    if in_a > 1 or in_b > 1 or monomial >> BITS_OF_A + BITS_OF_B:
        return 4
    return in_a + 2 * in_b


KINDS = np.array([kind_of(monomial) for monomial in range(1 << VARIABLES)])


def coefficients(values):
    """Return the algebraic normal form of a word, given its value for each input."""
    table = np.array(values, np.uint64)
    for variable in range(VARIABLES):
        halves = table.reshape(-1, 2, 1 << variable)
        halves[:, 1] ^= halves[:, 0]
    return table


class Program:
    """Each word is a pair: its abstract value, and its true value for each input."""

    def __init__(self, rng):
        self.domain = DegreeDomain()
        self.exact_bits = 0
        spacing = rng.choice([1, 2, 2, 3, 4])
        wild_bit = self.domain.and_(self.domain.unknown(), 1)
        self.words = [
            self.operand(self.domain.bits_of_a, 0, BITS_OF_A, rng.randrange(8, 18), spacing),
            self.operand(self.domain.bits_of_b, BITS_OF_A, BITS_OF_B, rng.randrange(8, 18), spacing),
            (wild_bit, [point >> VARIABLES - 1 for point in range(1 << VARIABLES)]),
        ]

    @staticmethod
    def operand(make, first, count, start, spacing):
        def word(point):
            return sum((point >> first + bit & 1) << start + spacing * bit for bit in range(count))

        return make(word(MASK)), [word(point) for point in range(1 << VARIABLES)]

    def apply(self, name, *operands):
        pairs = [(word, [word] * (1 << VARIABLES)) if isinstance(word, int) else word for word in operands]
        abstract = getattr(self.domain, name)(*(value for value, _ in pairs))
        exact = list(map(ARITHMETIC[name], *(values for _, values in pairs)))
        results = list(zip(abstract, zip(*exact))) if isinstance(abstract, tuple) else [(abstract, exact)]
        for value, values in results:
            self.check(name, value, values)
        self.words += results
        return results if len(results) > 1 else results[0]

    def check(self, name, value, values):
        table = coefficients(values)
        for kind in range(5):
            present = int(np.bitwise_or.reduce(table[kind == KINDS]))
            allowed = value.masks >> 64 * kind & MASK | value.wild
            assert present & ~allowed == 0, name
        self.exact_bits += (int(np.bitwise_or.reduce(table[KINDS == 3])) & ~value.wild).bit_count()

    def accumulate_as_rv32(self, low, high, x, y):
        product_low, _ = self.apply("multiply_accumulate", 0, 0, x, y)
        _, product_high = self.apply("multiply_accumulate", 0, 0, x, y)
        low_sum = self.apply("add", low, product_low)
        carry = self.apply("below", low_sum, product_low)
        return low_sum, self.apply("add", self.apply("add", product_high, high), carry)


def grow(program, rng):
    a, b, _ = program.words[:3]
    low, high = program.apply("multiply_accumulate", 0, 0, a, b)
    for _ in range(12):
        x, y, z = (rng.choice(program.words[-5:] + program.words[:3]) for _ in range(3))
        constant = rng.choice([rng.getrandbits(32), 0x55555555, 0x11111111 << rng.randrange(4), MASK, 1])
        match rng.randrange(10):
            case 0:
                program.apply(rng.choice(["xor", "and_", "or_", "add", "below"]), x, rng.choice([y, y, constant]))
            case 1:
                program.apply(rng.choice(["shl", "shr", "sar", "ror"]), x, rng.choice([rng.randrange(40), 200]))
            case 2:
                program.apply("select", rng.choice([x, constant]), y, z)
            case 3:
                program.apply("sub", 0, rng.choice([x, program.apply("and_", program.apply("shr", x, 17), 1)]))
            case 4:
                low = program.apply("and_", low, constant)
            case 5:
                high = program.apply("and_", high, constant)
            case 6:
                low, high = rng.choice([(x, high), (low, y), (high, low)])
            case 7:
                low, high = program.accumulate_as_rv32(low, high, a, rng.choice([b, b, y]))
            case _:
                low, high = program.apply("multiply_accumulate", low, high, rng.choice([a, a, x]), b)


@pytest.mark.parametrize("programs", [100, pytest.param(2000, marks=pytest.mark.full)])
def test_no_bit_has_a_term_that_its_class_leaves_out(programs):
    exact_bits = 0
    for seed in range(programs):
        rng = random.Random(seed)
        program = Program(rng)
        grow(program, rng)
        exact_bits += program.exact_bits
    assert exact_bits > 10 * programs  # A domain that called everything wild would be right too.


def test_halves_of_different_products_do_not_bound_each_other():
    """The digit that lies across both words is at most 8 in one product, but 3 + 8 if its words come from two."""
    domain = DegreeDomain()
    a, other_a = domain.bits_of_a(0x22222222), domain.bits_of_a(0x22222222)
    b = domain.bits_of_b(0x22222222)
    seven_terms = domain.bits_of_b(0x22222220)
    low, high = domain.multiply_accumulate(0, 0, a, b)
    _, other_high = domain.multiply_accumulate(0, 0, other_a, b)

    def wild_digit_bits(low: Degree, high: Degree):
        return domain.multiply_accumulate(low, high, a, seven_terms)[1].wild & 0x44444444

    assert wild_digit_bits(low, high) == 0
    assert wild_digit_bits(low, other_high) != 0
