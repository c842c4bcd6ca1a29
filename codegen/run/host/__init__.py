"""Runs generated code on this machine, in a process of its own, to check and time it."""
