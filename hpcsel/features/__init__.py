"""Landscape features: one file a group, on arrays."""
