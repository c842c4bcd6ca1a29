"""The Reed-Muller code RM(1, 7), with each word repeated."""

import numpy as np
from numpy.typing import NDArray


class ReedMuller:
    def __init__(self, copies: int, flip: int) -> None:
        """Code bit j is stored at bit position j xor `flip`."""
        self.copies = copies
        byte = np.arange(256)[:, None]
        j = np.arange(128) ^ flip
        code_bits = (byte >> 7) ^ (np.bitwise_count(byte & j) & 1)
        self._words = np.packbits(code_bits, axis=1, bitorder="little")
        self._hadamard = (1 - 2 * code_bits[:128]).T

    def encode(self, symbols: bytes) -> bytes:
        return np.tile(self._words[list(symbols)], self.copies).tobytes()

    def decode(self, received: bytes) -> bytes:
        """Return the byte of the nearest codeword for each block. A tie goes to the smallest low seven bits."""
        spectra = self.spectra(received)
        peaks = np.abs(spectra).argmax(axis=1).tolist()
        return bytes(a + 128 if spectrum[a] > 0 else a for spectrum, a in zip(spectra, peaks))

    def spectra(self, received: bytes) -> NDArray[np.int64]:
        """Return, for each block, the Walsh-Hadamard transform F of the votes of its copies."""
        bits = np.unpackbits(np.frombuffer(received, np.uint8), bitorder="little")
        votes = bits.reshape(-1, self.copies, 128).sum(axis=1, dtype=np.int64)
        return np.asarray((2 * votes - self.copies) @ self._hadamard)
