"""This package holds the decoding-failure simulator, and the long jobs that it and sweeps run as."""
