"""A code host shows a linked folder, which a site cannot. There, only the link's text stays."""

import re
from typing import Any

_LINK = re.compile(r"\[([^\]]+)\]\(([\w./-]+)\)")


def _unlink(app: Any, page: str, source: list[str]) -> None:
    folder = (app.srcdir / page).parent
    source[0] = _LINK.sub(lambda link: link[1 if (folder / link[2]).is_dir() else 0], source[0])


def setup(app: Any) -> None:
    app.connect("source-read", _unlink)
