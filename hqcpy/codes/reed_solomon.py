"""The shortened Reed-Solomon code of n1 bytes, which corrects t = (n1 - k) / 2 of them."""

from hqcpy.codes.field import Field


class ReedSolomon:
    def __init__(self, field: Field, n1: int, k: int) -> None:
        self.field, self.n1, self.parity_bytes = field, n1, n1 - k
        self.generator = [1]
        for i in range(1, self.parity_bytes + 1):
            self.generator = field.product([field.alpha(i), 1], self.generator)

    def encode(self, m: bytes) -> bytes:
        """Return the parity bytes Y^2t M(Y) mod g(Y), followed by the message itself."""
        rest = [0] * self.parity_bytes + list(m)
        for shift in reversed(range(len(m))):
            rest = self.field.add_multiple(rest, rest[shift + self.parity_bytes], shift, self.generator)
        return bytes(rest[: self.parity_bytes]) + m

    def decode(self, received: bytes) -> bytes:
        """Return the message. With more than t wrong bytes, the result is some k bytes and never an error."""
        field = self.field
        syndromes = self.syndromes(received)
        locator = self.locator(syndromes)
        evaluator = field.product(locator, syndromes)[: self.parity_bytes]
        # In characteristic 2, the terms of even degree have the derivative zero.
        derivative = [locator[i] if i % 2 else 0 for i in range(1, len(locator))]
        corrected = bytearray(received)
        for i in range(self.parity_bytes, self.n1):
            point = field.alpha(-i)
            if field.evaluate(locator, point) != 0:
                continue
            # Forney's formula gives the error. The slope can be zero only if more than t bytes are wrong.
            slope = field.evaluate(derivative, point)
            if slope:
                corrected[i] ^= field.divide(field.evaluate(evaluator, point), slope)
        return bytes(corrected[self.parity_bytes :])

    def syndromes(self, received: bytes) -> list[int]:
        """Return the values of the received word at the roots of g. A codeword gives zeros."""
        return [self.field.evaluate(received, self.field.alpha(i + 1)) for i in range(self.parity_bytes)]

    def locator(self, syndromes: list[int]) -> list[int]:
        """Return the shortest recurrence L, with L(0) = 1, that the syndromes obey. This is Berlekamp-Massey."""
        locator, length = [1], 0
        # These three keep the values that they had when the length last grew.
        old_locator, old_discrepancy, old_step = [1], 1, -1
        for step in range(len(syndromes)):
            discrepancy = 0
            for coefficient, syndrome in zip(locator, syndromes[step::-1]):
                discrepancy ^= self.field.multiply(coefficient, syndrome)
            if discrepancy:
                factor = self.field.divide(discrepancy, old_discrepancy)
                corrected = self.field.add_multiple(locator, factor, step - old_step, old_locator)
                if 2 * length <= step:
                    old_locator, old_discrepancy, old_step = locator, discrepancy, step
                    length = step + 1 - length
                locator = corrected
        return locator
