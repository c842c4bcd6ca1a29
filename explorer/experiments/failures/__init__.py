"""Decoding failures: a simulator, and the specification's binomial model."""
