"""The compiled algorithms for one objective."""
