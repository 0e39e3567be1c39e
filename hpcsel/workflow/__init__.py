"""The Python API that the commands call."""
