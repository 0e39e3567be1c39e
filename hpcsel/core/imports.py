"""What a piece of Python source imports."""

import ast
import functools


@functools.lru_cache(maxsize=1024)
def imported_names(source: bytes) -> list[tuple[int, list[str]]]:
    """Each import's number of leading dots, and the parts of its name."""
    imported = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            imported += [(node.level, [*package, alias.name]) for alias in node.names]
    return imported
