"""Scripts that reproduce the pages under docs/results/. `size` says how to try one in seconds."""
