"""Scripts that reproduce the pages under docs/results/."""
