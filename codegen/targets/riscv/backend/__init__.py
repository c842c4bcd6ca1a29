"""Assembly for RV32IMC, scheduled for the CV32E40P."""
