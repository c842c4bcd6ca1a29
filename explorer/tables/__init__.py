"""This package reads and writes tables: pandas frames, their text formats, users' sheets, and published figures."""
