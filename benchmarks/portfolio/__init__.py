"""How many targets the restarting algorithms reach, beside other libraries' versions of them."""
