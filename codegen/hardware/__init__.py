"""Running RV32 images on the RTL of the CV32E40P, under Verilator. bench/ holds the system around the core."""
