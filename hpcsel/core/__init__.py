"""Errors, keys, record types and the loading of users' code."""
