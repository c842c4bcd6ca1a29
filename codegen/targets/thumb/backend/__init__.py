"""This back end prints Thumb-2 assembly for the Cortex-M4, with or without FP registers to spill into."""
