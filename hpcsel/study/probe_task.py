"""Features from short probing runs, for the single-objective models that need them."""

from hpcsel.study.config import Study
from hpcsel.study.tasks import Task


def probe_tasks(study: Study, dim: int) -> list[Task]:
    return []
