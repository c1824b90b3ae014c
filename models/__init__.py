"""Inference: terms to vectors, the networks, the bundle format and the engine."""
