"""The Frobenius additive FFT over GF(2^32). `reference` is the readable definition; the rest records it as code."""
