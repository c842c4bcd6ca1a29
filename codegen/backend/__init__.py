"""What all back ends share: register allocation, printing C and assembly, and rendering templates."""
