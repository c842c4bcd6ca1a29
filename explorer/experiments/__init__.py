"""Long experiments: the decoding-failure simulator, and the jobs that it and sweeps run on."""
