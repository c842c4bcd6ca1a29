"""This package runs long jobs: independent tasks, on any executor, whose results outlive an interruption."""
