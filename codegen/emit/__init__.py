"""From plans to the files of a generated folder. Nothing here builds or runs code."""
