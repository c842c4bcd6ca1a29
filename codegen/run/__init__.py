"""Ways to call built code: in the emulator, or in a process on this machine."""
