"""Landscape features and sample images of constrained bi-objective problems."""
