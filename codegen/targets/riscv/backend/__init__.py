"""This back end prints assembly for RV32IMC, scheduled for the CV32E40P."""
