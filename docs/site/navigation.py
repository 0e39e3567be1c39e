"""Makes the site's navigation from the tables of index.md, so that pages are listed only once."""

import re
from typing import Any

_PAGE_OF_A_ROW = re.compile(r"^\| \[([^\]]+)\]\(([^)#]+)\.md\)", re.MULTILINE)


def _add_trees(app: Any, page: str, source: list[str]) -> None:
    if page != app.config.root_doc:
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        rows = _PAGE_OF_A_ROW.findall(section)
        pages = "".join(f"{title.replace('`', '')} <{path}>\n" for title, path in rows)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}```\n"


def setup(app: Any) -> None:
    app.connect("source-read", _add_trees)
