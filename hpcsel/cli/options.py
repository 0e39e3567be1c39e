"""The arguments that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer


def seconds(text: str) -> float:
    """A time written as 90, 90s, 15m, 2h or 1:30:00."""
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", str(text)):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    if plain := re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhd]?)", str(text)):
        return float(plain[1]) * {"m": 60, "h": 3600, "d": 86400}.get(plain[2], 1)
    raise typer.BadParameter(f"{text!r} is not a time; write 90, 90s, 15m, 2h or 1:30:00")


def _time(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(parser=seconds, metavar="SECONDS", help=help_text)


DEFAULT_STORE = Path("store")
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Study = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file, or its archive.")]
StoreFolder = Annotated[
    Path, typer.Option("--store", metavar="DIR", help="Where results are kept.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Partial = Annotated[bool, typer.Option("--partial", help="Use an incomplete study as it is.")]
Launcher = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Start ranks with this, as 'srun --mpi=pmix'.")
]
CommitEvery = Annotated[float, _time("How much work a crash can cost.")]
MaxTime = Annotated[float | None, _time("Stop after this long (90, 15m, 2h), with status 75.")]
UnitTimeout = Annotated[float | None, _time("Fail a run or feature vector that takes longer.")]
