"""Target `rv32`: RV32IMC assembly, scheduled for the CV32E40P."""
