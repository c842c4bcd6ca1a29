"""From a request to ranked plans: the search, its limits, and the tables that answer it."""
