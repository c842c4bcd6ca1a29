"""What was built, for people: tables and plots of measurements, one HTML page, and a paper's artifact."""
