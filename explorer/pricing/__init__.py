"""From counts of operations to predicted cycles, RAM and flash."""
