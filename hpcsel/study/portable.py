"""A study as workers get it, which later edits cannot change."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

from hpcsel.study.spec import Study


class PortableStudy(NamedTuple):
    json: str
    base: Path
    objectives: int

    def restore(self) -> Study:
        return _restored(self)


@functools.lru_cache(maxsize=1)
def _restored(portable: PortableStudy) -> Study:
    return Study.from_keys(json.loads(portable.json), portable.base)
