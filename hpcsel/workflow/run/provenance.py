"""What computed a segment. Results repeat to the bit on one CPU type with the same versions."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec

import hpcsel
from hpcsel.core.keys import key_of
from hpcsel.core.types import Json

_LIBRARIES = ("numpy", "numba", "llvmlite", "scipy", "h5py", "pymoo")


def cpu_type() -> str:
    from llvmlite import binding

    return f"{platform.machine()} {binding.get_host_cpu_name()}"


def provenance(cpus: Sequence[str], libraries: Mapping[str, str]) -> dict[str, Json]:
    """The document for a segment, under its name. `libraries` are those of users' code."""
    content = {
        "cpus": cpus,
        "system": platform.platform(),
        "versions": {
            "hpcsel": hpcsel.__version__,
            "python": platform.python_version(),
            **{name: version(name) for name in _LIBRARIES},
            **({"coco-experiment": version("coco-experiment")} if find_spec("cocoex") else {}),
            **libraries,
        },
    }
    return {f"provenance-{key_of(content):016x}": content}
