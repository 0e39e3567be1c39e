"""Reading a study file."""

import json
import re
import tomllib
from pathlib import Path

from hpcsel.core.errors import InputError, about
from hpcsel.core.paths import expanded, no_such_file
from hpcsel.core.types import Json
from hpcsel.core.validation import validated
from hpcsel.study.fields import parse_float
from hpcsel.study.spec import HOMES, Study, StudyLike, StudyName

_MAX_FILE_BYTES = 10_000_000
_SYNTAX_FIXES = {
    "[\u201c\u201d\u2018\u2019]": 'replace curly quotes by straight ones (")',
    "\u00a0": "replace no-break spaces by plain ones",
    r"=\s*(True|False)\b": "write true and false in small letters",
    r"=\s*\d+\s*-\s*\d": 'put a range in quotes, as in "1-24"',
    r"\\": "write / in paths",
}


def read_study(study: StudyLike) -> Study:
    """The study in a TOML file, or in the JSON that `submit` writes. A Study stands for itself."""
    if isinstance(study, Study):
        return study
    file = _study_file(study)
    with about(str(study)):
        text = _text_of(file)
        return Study.from_keys(_keys(text, file), file.absolute().parent, file.absolute(), text)


def read_name(study: StudyLike) -> str:
    """The study's name, which needs neither its problems nor its user's code."""
    if isinstance(study, Study):
        return study.name
    file = _study_file(study)
    with about(str(study)):
        return validated(StudyName, _keys(_text_of(file), file)).name


def _study_file(given: Path | str) -> Path:
    path = expanded(given)
    if path.suffix == ".h5":
        raise InputError(f"{path} names an archive, and this needs the study file")
    if not path.is_file():
        raise no_such_file("study file", path, ".toml", "`hpcsel init quickstart` writes one")
    return path


def _text_of(file: Path) -> str:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise InputError("it is far too large to be a study file")
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it again as UTF-8") from None


def _keys(text: str, file: Path) -> Json:
    is_json = file.suffix == ".json" and text.startswith("{")
    try:
        given = json.loads(text) if is_json else tomllib.loads(text, parse_float=parse_float)
    except (ValueError, RecursionError) as error:
        form = "JSON" if is_json else "TOML"
        raise InputError(f"it is not valid {form}: {error}{_syntax_hint(text, error)}") from None
    _refuse_misplaced_keys(given)
    return given


def _refuse_misplaced_keys(given: Json) -> None:
    """A key written below a table belongs to that table, which TOML's users often miss."""
    problems = given.get("problems")
    tables = [given.get("features"), given.get("evaluation")]
    for table in tables + (problems if isinstance(problems, list) else []):
        for key in ("algorithms", "budget", "budget_per_dim"):
            if isinstance(table, dict) and key in table:
                raise InputError(f"the key {key!r} belongs {HOMES[key]}")


def _syntax_hint(text: str, error: Exception) -> str:
    """The line at fault, and what is usually wrong with such a line."""
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip(" \t\r")
    fixes = [fix for pattern, fix in _SYNTAX_FIXES.items() if re.search(pattern, line)]
    return "; ".join([f" in `{line[:80]}`", *fixes[:1]])
