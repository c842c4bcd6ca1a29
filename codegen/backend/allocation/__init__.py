"""Scheduling and register allocation for one block, on any load-store processor.

A back end selects `Op`s; then `order` schedules them, `spill` fits them into the registers and `assign` names those.
For a hot loop, `interleave` searches for a better order.
"""
