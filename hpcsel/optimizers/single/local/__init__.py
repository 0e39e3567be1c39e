"""Local searches: BFGS, a trust region, Nelder-Mead and Brent-STEP."""
