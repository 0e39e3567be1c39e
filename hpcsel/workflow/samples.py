"""The samples behind a study's landscape features. They are drawn again from their seeds."""

import functools

from hpcsel.core.types import Floats
from hpcsel.learning.measures import SampleSource
from hpcsel.study.kinds import kind_of
from hpcsel.study.plan import Plan


def sample_source(plan: Plan | None) -> SampleSource | None:
    """None if they cannot be drawn again. Nothing is evaluated until a sample is asked for."""
    if plan is None or (sampler := kind_of(plan.manifest.objectives).sampler()) is None:
        return None
    study, problems = plan.study, plan.manifest.problems
    positions = {name: position for position, name in enumerate(problems["problem"])}

    @functools.cache
    def draw(name: str, repeat: int) -> tuple[Floats, Floats]:
        position = positions[name]
        suite = study.problems[problems["table"][position]]
        X, y = sampler(study, suite.build(study.base, *plan.choices[position]), repeat)
        X.flags.writeable = y.flags.writeable = False  # all folds share them
        return X, y

    return draw
