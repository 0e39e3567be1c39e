"""What a log says, whichever program wrote it."""

from typing import NamedTuple

from hpcsel.core.types import Floats

NO_VALUE = 1e300  # stands for infinity, which cocopp cannot read
OUR_SETTINGS = "exported by hpcsel"  # in an .info file, whose text is then percent-encoded

# The names that ioh gives to BBOB's functions 1 to 24.
_IOH_BBOB = """Sphere Ellipsoid Rastrigin BuecheRastrigin LinearSlope AttractiveSector StepEllipsoid
    Rosenbrock RosenbrockRotated EllipsoidRotated Discus BentCigar SharpRidge DifferentPowers
    RastriginRotated Weierstrass Schaffers10 Schaffers1000 GriewankRosenbrock Schwefel Gallagher101
    Gallagher21 Katsuura LunacekBiRastrigin""".split()  # noqa: SIM905


class LoggedProblem(NamedTuple):
    """A row of the problems table, named as a study would name it."""

    problem: str
    suite: str
    dim: int
    function: str
    instance: int
    second: str = ""
    alpha: float | None = None
    maximize: bool = False
    # Whether a logged value is the distance from the optimum; None if the log does not say.
    is_precision: bool | None = True
    standard_units: bool = True


class LoggedRun(NamedTuple):
    algorithm: str
    origin: str  # what may tell two algorithms of one name apart, such as their folders
    problem: LoggedProblem
    times: Floats  # the evaluations, counted from 1
    values: Floats  # as logged
    length: float
    budget: float = 0  # only hpcsel's exports name it


def coco_problem(suite: str, function: int, instance: int, dim: int) -> LoggedProblem:
    name = f"{suite}_" * (suite != "bbob") + f"f{function}_i{instance}_d{dim}"
    return LoggedProblem(name, suite, dim, f"f{function}", instance)


def ioh_problem(
    suite: str, number: int, name: str, instance: int, dim: int, maximize: bool
) -> LoggedProblem:
    """A function is BBOB's if it has that suite's number and name. ioh seldom logs the suite."""
    is_known = 1 <= number <= len(_IOH_BBOB) and not maximize
    if is_known and name in (_IOH_BBOB[number - 1], f"f{number}"):
        is_boxed = suite.casefold().startswith("sbox")
        return coco_problem("bbob-boxed" if is_boxed else "bbob", number, instance, dim)
    unsaid = False if maximize else None
    full_name = f"{name}_i{instance}_d{dim}"
    return LoggedProblem(full_name, "ioh", dim, name, instance, "", None, maximize, unsaid, False)
