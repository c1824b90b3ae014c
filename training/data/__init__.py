"""Readers of the public data sets, and the list of what training must not see."""
