"""The shortened Reed-Solomon code of n1 bytes, which corrects t = (n1 - k) / 2 of them."""

from hqcpy.codes.field import Field


class ReedSolomon:
    def __init__(self, field: Field, n1: int, k: int) -> None:
        self.field, self.n1, self.parity_bytes = field, n1, n1 - k
        self.generator = [1]
        for i in range(1, self.parity_bytes + 1):
            self.generator = field.product([field.alpha(i), 1], self.generator)

    def encode(self, m: bytes) -> bytes:
        """Y^2t M(Y) mod g(Y), then m itself."""
        rest = [0] * self.parity_bytes + list(m)
        for shift in reversed(range(len(m))):
            rest = self.field.add_multiple(rest, rest[shift + self.parity_bytes], shift, self.generator)
        return bytes(rest[: self.parity_bytes]) + m

    def decode(self, received: bytes) -> bytes:
        """The message. With more than t wrong bytes it is some k bytes, never an error."""
        field, syndromes = self.field, self.syndromes(received)
        locator = self.locator(syndromes)
        evaluator = field.product(locator, syndromes)[: self.parity_bytes]
        derivative = [coefficient * (i % 2) for i, coefficient in enumerate(locator)][1:]
        corrected = bytearray(received)
        for i in range(self.parity_bytes, self.n1):
            point = field.alpha(-i)
            if field.evaluate(locator, point) == 0 and (slope := field.evaluate(derivative, point)):
                corrected[i] ^= field.divide(field.evaluate(evaluator, point), slope)
        return bytes(corrected[self.parity_bytes :])

    def syndromes(self, received: bytes) -> list[int]:
        """The values of the received word at the roots of g. A codeword gives zeros."""
        return [self.field.evaluate(received, self.field.alpha(i + 1)) for i in range(self.parity_bytes)]

    def locator(self, syndromes: list[int]) -> list[int]:
        """Berlekamp-Massey: the shortest recurrence L, with L(0) = 1, that the syndromes obey."""
        locator, length = [1], 0
        before, discrepancy_before, step_before = [1], 1, -1  # as they were when the length last grew
        for step in range(len(syndromes)):
            discrepancy = 0
            for coefficient, syndrome in zip(locator, syndromes[step::-1]):
                discrepancy ^= self.field.multiply(coefficient, syndrome)
            if discrepancy:
                factor = self.field.divide(discrepancy, discrepancy_before)
                mended = self.field.add_multiple(locator, factor, step - step_before, before)
                if 2 * length <= step:
                    before, discrepancy_before, step_before, length = locator, discrepancy, step, step + 1 - length
                locator = mended
        return locator
