"""The short table at the top of the page. It repeats rows of the other tables in plain words."""

HEADER = "| Job | hpcsel | The same work with | Speed-up |\n|---|--:|--:|--:|"
# The first cell of a row, and what the summary calls it.
JOBS = {
    "five algorithms on mixtures, D = 5": (
        "Five classic algorithms on built-in problems, 10,000 evaluations per run, 30 runs per call"
    ),
    "the same, one run per call": "The same, one run per call",
    "five algorithms on a vectorised NumPy function, D = 5": (
        "The same on a function in NumPy, 30 runs per call"
    ),
    "BIPOP-CMA-ES, D = 5, 30 runs": "BIPOP-CMA-ES, 5,000 evaluations per run, 30 runs per call",
    "L-SHADE, D = 5, 30 runs": "L-SHADE, likewise",
    "NSGA-II on MW3, 24,000 evaluations, with I_CMOP": (
        "NSGA-II in 2 variables, 24,000 evaluations per run, 31 runs per call"
    ),
    "55 features, D = 5, n = 5,000": "The 55 landscape features of 5,000 points",
    "`minimize`, D = 10": "`minimize` in 10 variables, without the time of your function",
    "a small `run` with its report, warm cache": "225 runs in 2 variables, with a report",
    "5.4 million runs: `merge`": "Merging 5.4 million runs into one file",
}


def summary(page: str) -> list[str]:
    rows = [line[2:-2].split(" | ") for line in page.splitlines() if line.startswith("| ")]
    figures = {part: cells[:3] for part, *cells in rows}
    return [HEADER, *(f"| {' | '.join([job, *figures[part]])} |" for part, job in JOBS.items())]
