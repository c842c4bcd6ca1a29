"""This package presents what was built: as tables and plots, as one HTML page, and as a paper's artifact.

`write` builds the code, `study` turns the measurements into sections, and `page` and `artifact` write those out.
"""
