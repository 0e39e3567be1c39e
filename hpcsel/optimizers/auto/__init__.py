"""`auto`: one run that takes turns between several algorithms."""
