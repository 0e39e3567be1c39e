"""Long work in portions. Python notices Ctrl-C only between two calls of a kernel."""

WORK = 2**28  # multiply-adds in a portion, which take well under half a second


def portions(count: int, work_each: int, multiple: int = 1) -> list[tuple[int, int]]:
    """The starts and stops that cover `count` items. Each start is a multiple of `multiple`."""
    size = (WORK // (max(work_each, 1) * multiple) + 1) * multiple
    return [(start, min(start + size, count)) for start in range(0, count, size)]
