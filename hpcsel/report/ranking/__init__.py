"""The report on models that rank algorithms."""
