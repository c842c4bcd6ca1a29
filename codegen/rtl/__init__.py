"""The stand-alone hardware core: writing its SystemVerilog, simulating it, and synthesising it."""
