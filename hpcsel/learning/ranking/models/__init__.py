"""Models that predict the ranks of algorithms from features."""
