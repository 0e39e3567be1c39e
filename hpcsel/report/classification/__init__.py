"""The report on models that predict classes of performance."""
