"""Dominance, hypervolume, I_CMOP and the ECDF."""
