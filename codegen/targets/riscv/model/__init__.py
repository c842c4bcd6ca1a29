"""The CV32E40P: RV32IMC, its calling convention and its pipeline."""
