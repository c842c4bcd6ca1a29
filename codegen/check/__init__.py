"""What built code must pass before it has figures: right results, bounds, its leakage class, and wiping."""
