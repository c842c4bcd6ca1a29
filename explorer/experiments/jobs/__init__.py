"""Long jobs: independent tasks that run on any executor, and whose results outlive an interruption."""
