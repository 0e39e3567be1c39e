"""CMA-ES as pymoo runs it: pycma on the unit box, with the active update and no restarts."""
