"""This package shows results to people, as trees, explanations and plots. pandas and matplotlib are imported late."""
