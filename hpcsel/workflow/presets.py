"""Starting a study from a preset."""

from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.files import replacing
from hpcsel.core.paths import expanded

_FOLDER = Path(__file__).parents[1] / "study" / "presets"
PRESETS = sorted(path.stem for path in _FOLDER.glob("*.toml"))


def init(preset: str, file: Path | str | None = None, *, force: bool = False) -> Path:
    """Write a commented study file to start from.

    Args:
        preset: such as "quickstart". See docs/study-file.md for the list.
        file: the file to write, or its folder. By default it is PRESET.toml.
        force: whether to overwrite a file with other content, which is otherwise an error.

    Returns:
        The file's path.

    Example:
        >>> print(hpcsel.init("quickstart", "first.toml"))
        first.toml
    """
    if preset not in PRESETS:
        raise InputError(unknown("preset", preset, PRESETS))
    path = expanded(file or f"{preset}.toml")
    content = (_FOLDER / f"{preset}.toml").read_bytes()
    if path.is_dir():
        path /= f"{preset}.toml"
    if path.exists() and not force and path.read_bytes() != content:
        raise InputError(f"{path} exists; name another file, or pass --force to overwrite it")
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
