"""Predicting the class of the evaluations that an algorithm needs on a constrained problem."""
