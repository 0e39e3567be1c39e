"""The samples behind a study's landscape features. They are drawn again from their seeds."""

import functools

from hpcsel.core.types import Floats
from hpcsel.kernels.sampling import lhs
from hpcsel.learning.measures import SampleSource
from hpcsel.problems.fixed import free_part
from hpcsel.study.plan import Plan
from hpcsel.study.tasks import sample_seeds


def sample_source(plan: Plan | None) -> SampleSource | None:
    """None without a study with one objective. Nothing is evaluated until a sample is asked for."""
    if plan is None or plan.manifest.objectives != 1:
        return None
    study, problems = plan.study, plan.manifest.problems
    positions = {name: position for position, name in enumerate(problems["problem"])}

    @functools.cache
    def draw(name: str, repeat: int) -> tuple[Floats, Floats]:
        position = positions[name]
        suite = study.problems[problems["table"][position]]
        whole = suite.build(study.base, *plan.choices[position])
        (seed,) = sample_seeds(study.seed, whole, repeat, 1)
        problem = free_part(whole, seed)
        X = lhs(study.features.samples_per_dim * problem.dim, problem.lower, problem.upper, seed)
        y = -problem(X) if problem.maximize else problem(X)
        X.flags.writeable = y.flags.writeable = False  # all folds share them
        return X, y

    return draw
