"""The predictions of finished model fits, so that a long evaluation resumes."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpcsel.archive.layout import digest
from hpcsel.archive.shared_folders import share
from hpcsel.archive.store import Store
from hpcsel.core.files import replacing
from hpcsel.core.keys import key_of

_DIGEST_BYTES = 8


class FitCache:
    """One `.npy` file per fit, with a digest appended. A damaged file counts as absent."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, key: str) -> NDArray[Any] | None:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        if content != _sealed(content[:-_DIGEST_BYTES]):
            return None
        return np.load(io.BytesIO(content), allow_pickle=False)

    def put(self, key: str, array: NDArray[Any]) -> None:
        content = io.BytesIO()
        np.save(content, array, allow_pickle=False)
        # A store that may only be read can still be evaluated.
        with suppress(OSError):
            self._store.make_folder(self._store.fits)
            with replacing(self._path(key)) as draft:
                draft.write_bytes(_sealed(content.getvalue()))
                share(draft, self._store.folder)

    def _path(self, key: str) -> Path:
        return self._store.fits / f"{key_of(key):016x}.npy"


def _sealed(content: bytes) -> bytes:
    return content + digest(content).to_bytes(_DIGEST_BYTES, "little")
