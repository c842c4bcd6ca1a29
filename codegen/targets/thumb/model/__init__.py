"""The emulator's model of the Cortex-M4: how it decodes Thumb-2, how it is called, and how its pipeline is timed."""
