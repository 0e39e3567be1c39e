"""The kinds of study, by the number of objectives. A new kind is one class and one line here."""

from hpcsel.study.kinds.base import StudyKind
from hpcsel.study.kinds.constrained import ConstrainedKind
from hpcsel.study.kinds.many import ManyKind
from hpcsel.study.kinds.single import SingleKind

KINDS: dict[int, StudyKind] = {1: SingleKind(), 2: ConstrainedKind(), 3: ManyKind(3)}


def kind_of(objectives: int) -> StudyKind:
    return KINDS.get(objectives) or ManyKind(objectives)
