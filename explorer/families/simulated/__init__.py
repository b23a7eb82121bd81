"""Models that are fitted by simulating them."""
