"""A copy of a study and its user's code, which later edits cannot reach."""

import os
import shutil
from pathlib import Path

from hpcsel.core.files import new_text_file
from hpcsel.core.loading import FROZEN_ROOT, code_files
from hpcsel.study.spec import Study
from hpcsel.study.suites.command import CommandSuite


def frozen_path(folder: Path, original: Path) -> Path:
    return folder / FROZEN_ROOT / Path(os.path.normpath(original.absolute())).relative_to("/")


def freeze(study: Study, path: Path, folder: Path) -> None:
    """Mirror the study file at `path`, and all that its keys depend on, under `folder`."""
    with new_text_file(frozen_path(folder, path)) as copy:
        copy.write(study.text)
    files = {file for name, more in study.code() for file in code_files(name, study.base, more)}
    programs = [suite for suite in study.problems if isinstance(suite, CommandSuite)]
    files.update(file for suite in programs for file in suite.files(study.base))
    for file in files:
        frozen_path(folder, file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, frozen_path(folder, file))
    # Code may open files that `depends_on` does not list, beside it or up to the study's folder.
    above = {up for file in files for up in file.parents if up.is_relative_to(study.base)}
    for parent in above | {file.parent for file in files}:
        for neighbour in parent.iterdir():
            link = frozen_path(folder, neighbour)
            is_ours = neighbour.name == "__pycache__" or neighbour in folder.parents
            if not (is_ours or os.path.lexists(link)):
                link.symlink_to(neighbour)
