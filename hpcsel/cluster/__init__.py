"""Shards, scatter and gather, signals and Slurm scripts, for any function over units."""
