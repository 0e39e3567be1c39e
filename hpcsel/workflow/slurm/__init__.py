"""Submitting a study to Slurm, and checking a cluster."""
