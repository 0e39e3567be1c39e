"""A copy of a study and its user's code, which later edits cannot reach."""

import os
import shutil
from pathlib import Path

from hpcsel.core.loading import FROZEN_ROOT, code_files
from hpcsel.study.config import Study


def frozen_path(folder: Path, original: Path) -> Path:
    return folder / FROZEN_ROOT / Path(os.path.normpath(original.absolute())).relative_to("/")


def freeze(study: Study, path: Path, folder: Path) -> None:
    """Mirror the study file at `path`, and all that its keys depend on, under `folder`."""
    copy = frozen_path(folder, path)
    copy.parent.mkdir(parents=True)
    copy.write_text(study.text, "utf-8")
    files = {file for name, more in study.code() for file in code_files(name, study.base, more)}
    for file in files:
        frozen_path(folder, file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, frozen_path(folder, file))
    # Code may open files beside it that `depends_on` does not list.
    for parent in {file.parent for file in files}:
        for neighbour in parent.iterdir():
            link = frozen_path(folder, neighbour)
            if not (
                link.exists() or neighbour.name == "__pycache__" or neighbour in folder.parents
            ):
                link.symlink_to(neighbour)
