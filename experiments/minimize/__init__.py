"""How the schedule of `minimize` was chosen, and how it compares with other optimisers."""
