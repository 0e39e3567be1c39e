"""The `[[problems]]` tables of a study file: one class per suite."""
