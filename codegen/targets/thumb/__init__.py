"""Targets `m4f` and `m4`: Thumb-2 assembly for the Cortex-M4."""
