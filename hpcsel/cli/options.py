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


def time_option(help_text: str) -> typer.models.OptionInfo:
    return typer.Option(parser=seconds, metavar="SECONDS", help=help_text)


DEFAULT_STORE = Path("store")
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Study = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The study file, or its archive (store/NAME.h5).")
]
StoreFolder = Annotated[
    Path, typer.Option("--store", metavar="DIR", help="The folder where results are kept.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Partial = Annotated[
    bool, typer.Option("--partial", help="Go on although some results are missing.")
]
Maximize = Annotated[bool, typer.Option("--maximize", help="Higher values are better.")]
Launcher = Annotated[
    str | None,
    typer.Option(
        metavar="COMMAND",
        help="The command that starts the processes on several nodes, such as "
        "'srun --mpi=pmix'. "
        "By default one is found.",
    ),
]
CommitEvery = Annotated[
    float, time_option("Store new results this often. A crash loses no older ones.")
]
MaxTime = Annotated[
    float | None,
    time_option("Stop after this long, such as 90, 15m or 2h. The same command resumes."),
]
UnitTimeout = Annotated[
    float | None,
    time_option("Count a run or feature vector as failed if it takes longer than this."),
]
