"""BBOB, mixtures, constrained suites and users' functions."""
