"""Recipes for the tasks that compare a text with many labels."""
