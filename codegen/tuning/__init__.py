"""From a request to checked code: search, build, time, and fit to the limits."""
