"""The Cortex-M4: Thumb-2, its calling convention and its pipeline."""
