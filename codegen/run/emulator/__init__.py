"""The emulator, which runs a built image under a cycle model.

Unicorn executes the instructions, and calls one compiled hook before each. The hook tells a list of observers what
happens, and they time the call, guard memory and track taint. `emulator.py` is the way in, `observer.py` says how to
write an observer, and `core.py` says what a target must tell about its core.
"""
