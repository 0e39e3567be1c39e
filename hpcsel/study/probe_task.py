"""Features from short probing runs, for the single-objective models that need them."""

from typing import Any

from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.learning.ranking.models.registry import needs_probes
from hpcsel.study import probing
from hpcsel.study.manifest import PROBES
from hpcsel.study.spec import Study
from hpcsel.study.tasks import Computed, Task, as_rows


class Probes(Task):
    kind = label = PROBES

    def __init__(self, study: Study, dim: int) -> None:
        settings, most = study.features, probing.most_evaluations(dim)
        self.count, self._seed = settings.repeats, study.settings.seed
        # Whoever can afford only a small sample cannot afford long probes either.
        self._budget = min(dim * min(settings.samples_per_dim, probing.MOST_BY_DEFAULT), most)
        if settings.probes_per_dim is not None:
            self._budget = dim * settings.probes_per_dim
        if self._budget > most:
            raise InputError(f"probes_per_dim must be at most {most // dim:,} in dimension {dim}")
        self.identity = {
            "probes": probing.revisions(),
            "dim": dim,
            "seed": self._seed,
            "evaluations": self._budget,
        }
        self.seconds = 2e-3 + 1e-7 * self._budget * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        seeds = stream_seeds([self._seed, problem.name, "probes"], first, count).tolist()
        found = [probing.probe(problem, self._budget, seed).features for seed in seeds]
        return [(list(features), as_rows(values=[list(features.values())])) for features in found]


def probe_tasks(study: Study, dim: int) -> list[Task]:
    if needs_probes(study.evaluation):
        return [Probes(study, dim)]
    if study.features.probes_per_dim is not None:
        raise InputError('probes_per_dim is for the model "robust"; add that, or leave this out')
    return []
