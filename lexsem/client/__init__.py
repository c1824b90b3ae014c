"""The clients of a running service."""
