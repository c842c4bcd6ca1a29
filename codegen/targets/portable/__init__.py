"""Target `c`: portable C99 on 32-bit words."""
