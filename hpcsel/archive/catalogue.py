"""An archive's documents: above all its studies, their order, and the files they came from."""

from typing import Any

from hpcsel.archive.reader import StoreFile
from hpcsel.core.keys import key_of
from hpcsel.core.types import Json

HISTORY = "studies"  # the document that lists the studies' documents, the latest last
_ORIGINS = "origins"
NO_FILE = ""


def name_of_study(study: Json) -> str:
    return f"study-{key_of(study):016x}"


class Catalogue:
    """A study's origins are the study files that it was run from, the latest last.

    Each is a path from the store's folder, or NO_FILE where there was none or it is not known.
    """

    def __init__(self) -> None:
        self._documents: dict[str, Any] = {}
        self._history: list[str] = []
        self._origins: dict[str, list[str]] = {}

    def take_documents(self, file: StoreFile) -> None:
        for name in file.document_names():
            is_new = name not in self._documents and name not in (HISTORY, _ORIGINS)
            if is_new and (content := file.document(name)) is not None:
                self._documents[name] = content

    def take_history(self, file: StoreFile) -> None:
        """Only from the store's own files: another store's paths mean nothing here."""
        names = file.document_names()
        if HISTORY in names:
            self._history = self._history or file.document(HISTORY) or []
        if _ORIGINS in names:
            for name, origins in (file.document(_ORIGINS) or {}).items():
                self._origins[name] = list(dict.fromkeys(origins + self._origins.get(name, [])))

    def studies(self) -> dict[str, Json]:
        """By name, the latest last."""
        order = {name: i for i, name in enumerate(self._history)}
        names = [name for name in self._documents if name.startswith("study-")]
        return {n: self._documents[n] for n in sorted(names, key=lambda n: (order.get(n, -1), n))}

    def origins(self, name: str) -> list[str]:
        return self._origins.get(name, [NO_FILE])

    def is_latest(self, study: Json, origin: str | None) -> bool:
        name = name_of_study(study)
        return self._history[-1:] == [name] and origin in (None, self.origins(name)[-1])

    def record(self, study: Json, origin: str | None) -> None:
        """Make `study` the latest. An origin of None adds nothing to what is known."""
        name = name_of_study(study)
        self._documents[name] = study
        self._history = [*(other for other in self._history if other != name), name]
        if origin is None:
            return
        self._origins[name] = [*(o for o in self._origins.get(name, []) if o != origin), origin]
        for other, document in self.studies().items():
            # The same study, as it was written down before origins were.
            if other not in self._origins and _extent(document) == _extent(study):
                self._origins[other] = [origin]

    def forget(self, name: str, origins: set[str]) -> None:
        """Take these origins from a study. With its last origin, the study goes too."""
        self._origins[name] = [origin for origin in self.origins(name) if origin not in origins]
        if not self._origins[name]:
            del self._origins[name], self._documents[name]

    def documents(self) -> dict[str, Any]:
        return self._documents | {HISTORY: list(self.studies()), _ORIGINS: self._origins}


def _extent(study: Json) -> object:
    """Equal for studies that consist of the same results."""
    return {(task["key"], task["count"]) for task in study["tasks"]}, set(study["problems"]["key"])
