"""The emulator's model of the CV32E40P: how it decodes RV32IMC, how it is called, and how its pipeline is timed."""
