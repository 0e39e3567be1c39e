"""The selector behind `robust` and `recommend`."""
