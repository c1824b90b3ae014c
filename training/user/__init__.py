"""Recipes that learn from a user's own table."""
