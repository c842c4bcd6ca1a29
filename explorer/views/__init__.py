"""Results for people: tables as text, plans as trees, and plots. pandas and matplotlib are imported late."""
