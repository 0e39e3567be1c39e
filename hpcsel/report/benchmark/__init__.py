"""The part of every report that compares the algorithms themselves."""
