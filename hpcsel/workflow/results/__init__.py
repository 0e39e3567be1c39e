"""Reading a study's results from its store."""
