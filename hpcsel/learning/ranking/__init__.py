"""Predicting the order of the algorithms on a problem."""
