"""What docs/results/cmop-generated.md shows beyond the preset's own report."""
