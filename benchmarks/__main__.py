"""Run the benchmarks named on the command line, or all, and write their tables into the docs."""

import argparse
import os
import pkgutil
import re
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, Sizes
from benchmarks.summary import summary

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
HEADERS = {
    Row: "| Part | hpcsel | Peer | Speed-up | Required | Goal |\n|---|--:|--:|--:|--:|--:|",
    Sizes: "| Job | Inputs | Tiny | Usual | Ten times | Its memory |\n|---|---|--:|--:|--:|--:|",
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    return f"{number(seconds)} s" if seconds >= 0.1 else f"{number(1e3 * seconds)} ms"


def line(row: Row | Sizes) -> str:
    if isinstance(row, Sizes):
        memory = "" if row.megabytes is None else f"{number(row.megabytes)} MB"
        return f"| {' | '.join([row.part, row.inputs, *map(duration, row.seconds), memory])} |"

    def target(value: float | None) -> str:
        if value is None:
            return ""
        return f"≤ {value:g} {row.unit}" if row.peer is None else f"{value:g}×"  # noqa: RUF001

    peer = speed_up = ""
    if row.peer is not None:
        peer = f"{row.peer_name} {number(row.peer)} {row.unit}"
        speed_up = f"{number(row.peer / row.ours)}×"  # noqa: RUF001
    required = target(row.required) + ("" if row.met else " **missed**")
    cells = row.part, f"{number(row.ours)} {row.unit}", peer, speed_up, required, target(row.goal)
    return f"| {' | '.join(cells)} |"


def write_table(topic: str, lines: list[str]) -> None:
    start, end = f"<!-- {topic} -->", f"<!-- /{topic} -->"
    before, after = re.split(f"{start}.*{end}", PAGE.read_text("utf-8"), flags=re.DOTALL)
    PAGE.write_text(before + "\n".join([start, *lines, end]) + after, "utf-8")


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [m.name.removeprefix("bench_") for m in modules if m.name.startswith("bench_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--no-write", action="store_true", help="only print the tables")
    arguments = parser.parse_args()
    if strays := set(arguments.topics) - set(known):
        parser.error(f"unknown topics: {', '.join(strays)}")
    # One thread for us and the peers alike, set before NumPy is imported.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    all_met = True
    for topic in arguments.topics or known:
        print(f"\n{topic}", flush=True)
        lines: list[str] = []
        for row in import_module(f"benchmarks.bench_{topic}").measure():
            lines += [line(row)] if lines else [HEADERS[type(row)], line(row)]
            print(lines[-1], flush=True)
            all_met &= row.met
        if not arguments.no_write:
            write_table(topic, lines)
            write_table("summary", summary(PAGE.read_text("utf-8")))
    return 0 if all_met else 1


sys.exit(main())
