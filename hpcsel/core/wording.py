"""Phrases that the messages of several layers share."""


def examples(names: list[str]) -> str:
    """A few of the names, for a note."""
    return ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
