"""Turns the list of names in api.md into their docstrings.

On a code host each entry is a link to the source. In the site it is replaced by the docstring.
"""

import importlib
import re
from typing import Any, NamedTuple

_ENTRY = re.compile(r"^- \[`([\w.]+)`\]\(\.\./([\w/]+?)(?:/__init__)?\.py\)(.*)$", re.MULTILINE)
_PAGE = re.compile(r"\b((?:docs|store)/[\w/-]+)\.md\b")


class Entry(NamedTuple):
    title: str  # such as "hpcsel.run" or, for a class that users only get back, "RunOutcome"
    module: str
    members: list[str]

    @property
    def is_exported(self) -> bool:
        return self.title.startswith("hpcsel.")

    @property
    def value(self) -> Any:
        return getattr(importlib.import_module(self.module), self.title.removeprefix("hpcsel."))


def entries(page: str) -> list[Entry]:
    return [*map(_entry, _ENTRY.finditer(page))]


def _entry(line: re.Match[str]) -> Entry:
    return Entry(line[1], line[2].replace("/", "."), re.findall(r"`(\w+)`", line[3]))


def _directives(line: re.Match[str]) -> str:
    entry = _entry(line)
    kind = "class" if isinstance(entry.value, type) else "function"
    # Users do not construct what they only get back, so its arguments are not shown.
    name = entry.title if entry.is_exported else f"{entry.module}.{entry.title}()"
    members = f"   :members: {', '.join(entry.members)}\n"
    return f"```{{eval-rst}}\n.. auto{kind}:: {name}\n{members if entry.members else ''}```\n"


def _expand(app: Any, page: str, source: list[str]) -> None:
    if page == "docs/api":
        source[0] = _ENTRY.sub(_directives, source[0])


def _link_pages(app: Any, what: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    lines[:] = [_PAGE.sub(r":doc:`/\1`", line) for line in lines]


def setup(app: Any) -> None:
    app.connect("source-read", _expand)
    app.connect("autodoc-process-docstring", _link_pages)
