"""CMA-ES for one search at a time, so that each has its own population size and restarts."""
