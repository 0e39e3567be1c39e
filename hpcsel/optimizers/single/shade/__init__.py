"""Differential evolution that learns F and CR from its successes: L-SHADE and jSO."""
