"""One file an algorithm, shared operators, and adapters for pymoo and users' code."""
