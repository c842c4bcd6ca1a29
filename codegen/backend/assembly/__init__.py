"""What the back ends that print assembly share. Each brings its instructions, its registers and its pipeline."""
