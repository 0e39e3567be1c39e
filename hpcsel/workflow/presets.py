"""Starting a study from a preset."""

from pathlib import Path

from hpcsel.core.errors import InputError, unknown

_FOLDER = Path(__file__).parents[1] / "study" / "presets"


def init(preset: str, file: Path | str | None = None, *, force: bool = False) -> Path:
    """Write a commented study file, by default PRESET.toml. An edited file is not overwritten."""
    known = sorted(path.stem for path in _FOLDER.glob("*.toml"))
    if preset not in known:
        raise InputError(unknown("preset", preset, known))
    path, content = Path(file or f"{preset}.toml"), (_FOLDER / f"{preset}.toml").read_bytes()
    if path.is_dir():
        path /= f"{preset}.toml"
    if path.exists() and not force and path.read_bytes() != content:
        raise InputError(f"{path} exists; name another file, or pass --force to overwrite it")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
