"""Optimisers that hpcsel does not compile: other libraries' and users'."""
