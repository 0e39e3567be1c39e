"""Computing a study on all ranks, and committing its results."""
