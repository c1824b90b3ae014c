"""How networks are stored and run: packing, precision and devices."""
