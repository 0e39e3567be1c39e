"""The errors that users see. Each carries the exit status of the command that it ends."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class HpcselError(Exception):
    """Work failed, for a reason that the message names. The other errors are kinds of this one.

    Attributes:
        exit_status: the status with which the command line ends after this error.

    Example:
        >>> try:
        ...     hpcsel.load("missing.h5")
        ... except hpcsel.HpcselError as error:
        ...     print(type(error).__name__, error.exit_status)
        InputError 2
    """

    exit_status = 1


class InputError(HpcselError, ValueError):
    """The input is wrong, and nothing was computed. It is also a `ValueError`.

    Example:
        >>> hpcsel.bbob(25)
        Traceback (most recent call last):
        hpcsel.core.errors.InputError: function must be ...
    """

    exit_status = 2


class StoreError(HpcselError):
    """The store cannot be written, or is damaged.

    Example:
        >>> _ = Path("cut.h5").write_bytes(Path("store/mine.h5").read_bytes()[:600])
        >>> hpcsel.load("cut.h5")
        Traceback (most recent call last):
        hpcsel.core.errors.StoreError: ...
    """


class StoppedError(HpcselError):
    """Work stopped early. What was finished is stored, and the same call resumes it.

    Example:
        >>> try:
        ...     hpcsel.run(hpcsel.init("quickstart"), max_time=0.01)
        ... except hpcsel.StoppedError:
        ...     print("to be continued")
        to be continued
    """

    exit_status = 75


@contextmanager
def about(where: str) -> Iterator[None]:
    """Say in an error which part of the input it concerns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error.__cause__


def closest(given: str, known: Iterable[str]) -> str | None:
    """The known name that was probably meant by `given`."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(given.casefold(), by_folded, n=1, cutoff=0.55)
    close += [name for name in by_folded if len(name) > 2 and given.casefold().startswith(name)]
    return by_folded[close[0]] if close else None


def unknown(what: str, given: object, known: Iterable[str]) -> str:
    """Say that `given` is no known `what`, and name the likely fix."""
    names = list(dict.fromkeys(known))
    if meant := closest(str(given), names):
        return f"unknown {what} {given!r}; did you mean {meant!r}?"
    return f"unknown {what} {given!r}; choose from {', '.join(names) or 'none'}"


def require_extra(module: str, extra: str, needed_for: str) -> None:
    """Refuse, with the install command, unless an optional dependency is present."""
    if find_spec(module) is None:
        raise InputError(
            f"{needed_for} needs {module}; in hpcsel's folder run: pip install '.[{extra}]'"
        )
