"""Phrases that the messages of several floors share."""


def examples(names: list[str]) -> str:
    """A few of the names, for a note."""
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
