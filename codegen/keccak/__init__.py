"""SHAKE and SHA-3 for a generated folder: a sponge in C, over a generated permutation. See docs/keccak.md."""

from codegen.keccak.files import sources

__all__ = ["sources"]
