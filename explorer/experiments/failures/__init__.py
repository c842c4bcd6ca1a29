"""This package estimates how often decryption fails, by simulation and by the specification's binomial model."""
