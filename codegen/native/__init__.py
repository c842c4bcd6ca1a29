"""Calling a generated KEM from Python."""
