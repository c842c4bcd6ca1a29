"""Short programs for multiplying by a fixed bit matrix."""
