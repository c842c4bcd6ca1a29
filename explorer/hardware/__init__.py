"""The stand-alone hardware core: what it runs, how long that takes, how large it is, and the search over designs."""
