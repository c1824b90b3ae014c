"""The attributes and similarity tasks."""
