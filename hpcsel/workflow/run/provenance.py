"""What computed a segment. Results repeat to the bit on one CPU type with the same versions."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import find_spec

import hpcsel
from hpcsel.core.keys import key_of
from hpcsel.core.types import Json

_LIBRARIES = ("numpy", "numba", "llvmlite", "scipy", "h5py", "pymoo")


class Provenance:
    """`cpus` holds the CPU types of the workers whose results have come."""

    def __init__(self, libraries: Mapping[str, str]) -> None:
        """`libraries` are the versions of those that users' code imports."""
        self.cpus: set[str] = set()
        self._software = {
            "system": platform.platform(),
            "versions": {
                "hpcsel": hpcsel.__version__,
                "python": platform.python_version(),
                **{name: version(name) for name in _LIBRARIES},
                **({"coco-experiment": version("coco-experiment")} if find_spec("cocoex") else {}),
                **libraries,
            },
        }

    def document(self) -> dict[str, Json]:
        """The document for a segment, under its name."""
        content = {"cpus": sorted(self.cpus), **self._software}
        return {f"provenance-{key_of(content):016x}": content}
