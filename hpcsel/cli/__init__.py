"""Arguments, progress, messages and exit status."""
