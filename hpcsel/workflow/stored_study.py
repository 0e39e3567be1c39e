"""From what the user names, a study file or an archive, to the study and its store."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hpcsel.archive.catalogue import HISTORY
from hpcsel.archive.shared_folders import refresh
from hpcsel.archive.store import Store
from hpcsel.core.errors import InputError, StoreError, unknown
from hpcsel.core.paths import expanded, no_such_file
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.manifest import Manifest
from hpcsel.study.plan import Plan, read_plan
from hpcsel.study.spec import Study, StudyLike
from hpcsel.study.toml import read_name
from hpcsel.workflow.ledger import Ledger

PathLike = Path | str


@dataclass(frozen=True)
class StoredStudy:
    manifest: Manifest
    store: Store
    base: Path  # the folder that users' files are relative to
    evaluation: EvaluationSettings | None = None  # with its models in memory; None for an archive
    file: Path | None = None  # None for an archive, and for a study made in Python
    plan: Plan | None = None  # None for an archive

    @classmethod
    def of(cls, plan: Plan, store: PathLike) -> Self:
        study = plan.study
        return cls(
            plan.manifest, Store(store, study.name), study.base, study.evaluation, study.file, plan
        )

    def ledger(self, *, partial: bool = True) -> Ledger:
        """What the store holds intact. Unless `partial`, that must be everything."""
        ledger = Ledger.of(self.manifest, self.store, reading=True)
        if not partial and not ledger.complete:
            advice = "`hpcsel run` computes them, and --partial uses what is there"
            if self.store.damage:
                damaged = next(iter(self.store.damage))
                raise StoreError(f"{damaged} is damaged, and {ledger.describe_missing()}. {advice}")
            if not any(done.any() for done in ledger.done.values()):
                raise InputError(
                    f"the study is incomplete: {self.store.folder.absolute()} holds none of its "
                    "results. `hpcsel run` computes them, and --store names another folder"
                )
            raise InputError(f"the study is incomplete: {ledger.describe_missing()}. {advice}")
        return ledger


def open_study(
    study: StudyLike, store: PathLike = "store", check: Callable[[Plan, Store], Plan] | None = None
) -> StoredStudy:
    """`study` may also be an archive, which stands for the study last run into it.

    `check` settles which results of users' functions count.
    """
    # For a store, the error names its archives.
    if not isinstance(study, Study) and (_is_archive(study) or any(Path(study).glob("*.h5"))):
        return open_archive(Path(study))
    plan = read_plan(study)
    # It imports the problems and the pool, which reading an archive need not wait for.
    from hpcsel.workflow.run.checking import checked_if_in_doubt

    plan = (check or checked_if_in_doubt)(plan, Store(store, plan.study.name))
    return StoredStudy.of(plan, store)


def open_store(study: StudyLike, store: PathLike = "store") -> Store:
    """The same for the files alone, which needs no plan and no intact archive."""
    if not isinstance(study, Study) and _is_archive(study):
        return Store(Path(study).parent, Path(study).stem)
    return Store(store, read_name(study))


def _is_archive(path: PathLike) -> bool:
    return Path(path).suffix == ".h5"


def open_archive(path: Path, study: int | str = -1) -> StoredStudy:
    """`study` is a position in the archive's list of studies, or a name from that list."""
    store = _store_of(path)
    names = recorded_studies(path)
    if isinstance(study, str) and study not in names:
        raise InputError(f"{path}: {unknown('study', study, names)}")
    if not isinstance(study, str) and study not in range(-len(names), len(names)):
        raise InputError(f"{path} records {len(names)} studies, so there is no number {study}")
    document = _document(store, study if isinstance(study, str) else names[int(study)])
    return StoredStudy(Manifest.from_document(document), store, Path.cwd())


def recorded_studies(path: Path) -> list[str]:
    """The names of the studies that were run into an archive, the latest last."""
    return _document(_store_of(path), HISTORY)


def _store_of(archive: Path) -> Store:
    refresh(expanded(archive))
    if archive.suffix != ".h5" or not expanded(archive).is_file():
        advice = "`hpcsel run` or `merge` writes store/NAME.h5"
        raise no_such_file("archive", expanded(archive), ".h5", advice)
    return open_store(archive)


def _document(store: Store, name: str) -> Any:
    for file in store.open_each([store.archive]):
        if (content := file.document(name)) is not None:
            return content
    raise StoreError(f"{store.archive} is damaged; `hpcsel run` on its study file repairs it")
