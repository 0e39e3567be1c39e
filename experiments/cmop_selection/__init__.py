"""Algorithm selection on constrained problems with two objectives."""
