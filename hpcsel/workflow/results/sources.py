"""From a path to the other people's results that it holds: logs, or an ASlib scenario."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsel.core.errors import InputError, about
from hpcsel.core.paths import no_such_file
from hpcsel.core.wording import examples
from hpcsel.formats.bundle import Bundle, is_packed
from hpcsel.formats.logs.coco_reader import is_coco_index, read_coco
from hpcsel.formats.logs.data_files import DataFiles
from hpcsel.formats.logs.ioh_reader import is_ioh_index, read_ioh
from hpcsel.learning.dataset import Dataset

_SCENARIO_FILE = "algorithm_runs.arff"


class Source(NamedTuple):
    name: str
    data: Dataset
    notes: Sequence[str] = ()  # what was left out or assumed, in sentences
    measure: str = ""  # of a scenario, as it calls it
    keys: Sequence[int] | None = None  # of a study: what tells its problems from their namesakes


def read_sources(path: Path, detailed: bool = True) -> list[Source]:
    """One source, or one for each packed file in a folder that holds nothing else to read.

    Unless `detailed`, COCO's logs give only hitting times and final values, and are read sooner.
    """
    if not path.exists():
        raise no_such_file("file", path, path.suffix, "check its path")
    with about(str(path)):
        if source := _source(Bundle(path), detailed):
            return [source]
        if not (packed := sorted(filter(is_packed, path.iterdir())) if path.is_dir() else []):
            raise InputError(
                "it holds no logs of COCO (*.info) or IOHprofiler (IOHprofiler*.json), no ASlib "
                f"scenario ({_SCENARIO_FILE}) and no archive (*.h5)"
            )
    return [source for file in packed for source in read_sources(file, detailed)]


def _source(bundle: Bundle, detailed: bool) -> Source | None:
    files = list(bundle) if bundle.chosen is None else [bundle.chosen]
    scenarios = [file.parent for file in files if file.name in (_SCENARIO_FILE, "description.txt")]
    scenarios = sorted({folder for folder in scenarios if folder / _SCENARIO_FILE in bundle})
    coco = [file for file in files if is_coco_index(bundle, file)]
    ioh = [file for file in files if is_ioh_index(file)]
    if coco or ioh:
        from hpcsel.workflow.results.logs import logs_dataset  # it imports numba

        data_files = DataFiles(bundle)
        runs, notes = read_coco(bundle, coco, data_files, detailed)
        runs += [run for file in ioh for run in read_ioh(bundle, file, data_files)]
        if scenarios:
            notes.append(f"Only its logs are read; for the scenario, give its {_SCENARIO_FILE}.")
        data, assumed = logs_dataset(runs)
        return Source(bundle.name, data, [*notes, *data_files.notes(), *assumed])
    if len(scenarios) > 1:
        raise InputError(
            f"it holds several scenarios; give one of {examples([*map(str, scenarios)])}"
        )
    if not scenarios:
        return None
    from hpcsel.formats.aslib_reader import read_aslib
    from hpcsel.workflow.results.scenario import scenario_dataset

    scenario = read_aslib(bundle, scenarios[0])
    measure = "PAR10" if scenario.is_runtime else scenario.measure
    return Source(scenario.name, *scenario_dataset(scenario), measure)
