"""Optimisers for two objectives under constraints, and the estimation of fronts."""
