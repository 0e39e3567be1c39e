"""Features of short optimisation runs, and of designs about their best point."""
