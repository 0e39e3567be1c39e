"""From a suite's name to its class, which is imported when first named."""

import pkgutil

from hpcsel.core.errors import InputError, unknown
from hpcsel.study.suites.base import Suite

_SUITES = {
    "bbob": "bbob:BbobSuite",
    "bbob-noisy": "bbob:NoisyBbobSuite",
    "affine": "bbob:AffineSuite",
    "many-affine": "bbob:ManyAffineSuite",
    "generated": "generated:GeneratedSuite",
    "applied": "generated:AppliedSuite",
    "cmop-generated": "cmop_generated:GeneratedCmopSuite",
    "cmop": "cmop:CmopSuite",
    "python": "external:PythonSuite",
    "command": "command:CommandSuite",
    "pymoo": "external:PymooSuite",
}


def suite_class(name: str) -> type[Suite]:
    known = _SUITES
    if name not in known:
        from hpcsel.problems.foreign import COCO_SUITES

        known = dict.fromkeys(COCO_SUITES, "external:CocoSuite") | _SUITES
    if name not in known:
        raise InputError(unknown("suite", name, known))
    return pkgutil.resolve_name(f"hpcsel.study.suites.{known[name]}")
