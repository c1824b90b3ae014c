"""The papers' own recipes."""
