"""Labels, splits, models and metrics, on tables."""
