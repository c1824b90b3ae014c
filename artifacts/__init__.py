"""The trained bundle that ships with the package."""
