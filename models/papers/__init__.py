"""The two papers' networks, under their equation numbers."""
