"""Which results `prune` may remove, when several study files can share one name and one archive."""

import os
from pathlib import Path

import numpy as np

from hpcsel.archive.catalogue import NO_FILE, Catalogue, name_of_study
from hpcsel.core.loading import FROZEN_ROOT
from hpcsel.core.records import Block
from hpcsel.core.types import Bools
from hpcsel.study.manifest import Manifest
from hpcsel.workflow.stored_study import StoredStudy


def origin_of(opened: StoredStudy) -> str | None:
    """The study's file as an archive records it. None for a study that was read from one."""
    if opened.file is None:
        return None if opened.evaluation is None else NO_FILE
    parts = opened.file.parts
    if FROZEN_ROOT in parts:  # a submitted copy stands for its original
        parts = ("/", *parts[parts.index(FROZEN_ROOT) + 1 :])
    # From the store, so that the two can move together.
    return os.path.relpath(Path(*parts).resolve(), opened.store.folder.resolve())


class Selection:
    """Keeps a result unless only earlier versions of the study's own file had it.

    With `everything`, it keeps the study's results alone. It takes what is dropped out of
    `catalogue`. `other_origins` are those of the other studies that stay.
    """

    def __init__(self, opened: StoredStudy, catalogue: Catalogue, everything: bool) -> None:
        self._manifest, self._everything = opened.manifest, everything
        self._outdated: list[Manifest] = []
        self._others: list[Manifest] = []
        self.other_origins: set[str] = set()
        current, origin = name_of_study(opened.manifest.document()), origin_of(opened)
        own = {catalogue.origins(current)[-1] if origin is None else origin} - {NO_FILE}
        for name, document in catalogue.studies().items():
            if name != current:
                origins = set(catalogue.origins(name))
                dropped = origins if everything else own
                earlier = self._outdated if origins <= dropped else self._others
                earlier.append(Manifest.from_document(document))
                self.other_origins |= origins - dropped
                catalogue.forget(name, dropped)

    def is_current(self, block: Block) -> Bools:
        return _in_any([self._manifest], block)

    def keep(self, block: Block) -> Bools:
        current = self.is_current(block)
        if self._everything or current.all():
            return current
        return current | _in_any(self._others, block) | ~_in_any(self._outdated, block)


def _in_any(manifests: list[Manifest], block: Block) -> Bools:
    found = np.zeros(len(block.ids), bool)
    for manifest in manifests:
        if task := manifest.by_key.get(block.table.task):
            found |= manifest.locate(task, block.ids)[0]
    return found
