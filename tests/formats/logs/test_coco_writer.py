from dataclasses import replace

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.formats.logs.coco_writer import write_coco
from tests.formats.logs.batches import CHECKPOINTS, SPHERE, batch_of, random_values


def runs_in(path):
    blocks = path.read_text().split("%")[1:]
    return [np.loadtxt(block.splitlines()[1:], ndmin=2) for block in blocks]


def test_the_files_hold_what_cocopp_needs(tmp_path):
    values = random_values(3)
    values[2, :7] = np.inf
    write_coco(tmp_path, [batch_of(values, [SPHERE] * 3, "it's, é=1", dim) for dim in (2, 3)])
    header, comment, data, *more = (tmp_path / "it_s_1/bbobexp_f1.info").read_text().splitlines()
    assert header.startswith("suite = 'bbob', funcId = 1, DIM = 2, Precision = 1.000e-08, algId =")
    assert comment.startswith("%") and len(more) == 3
    name, *entries = data.split(", ")
    assert entries == [f"3:50|{best - 80:.1e}" for best in values.min(axis=1)]
    path, best = tmp_path / "it_s_1" / name, np.minimum.accumulate(values, axis=1) - 80
    both = zip(runs_in(path), runs_in(path.with_suffix(".tdat")), best.clip(max=1e300), strict=True)
    for by_target, by_time, expected in both:
        assert by_time[:, 0].tolist() == CHECKPOINTS
        assert by_time[:, 2].tolist() == expected[np.array(CHECKPOINTS) - 1].tolist()
        latest = np.searchsorted(by_target[:, 0], np.arange(1, 51), "right") - 1
        assert by_target[latest, 2].tolist() == expected.tolist()
        assert by_target[[0, -1], 0].tolist() == [1, 50]
    assert set(hpcsel.load(tmp_path).runs["algorithm"]) == {"it's, é=1"}


def test_rounded_values_give_way_to_the_exact_ones_at_checkpoints():
    batch = batch_of(np.array([[9.0] * 3 + [5.0] * 4 + [4.9] * 20 + [1.0] * 23]), [SPHERE])
    rounded = batch.improvements(slice(1))._replace(values=np.array([9.1, 4.95, 4.95, 1.0]))
    ((_, (_, times, values)),) = replace(batch, improvements=lambda _: rounded).pieces()
    assert times.tolist() == [1, 4, 8, 10, 28, 50]
    assert values.tolist() == [9, 5, 4.95, 4.9, 1, 1]


def test_an_export_needs_runs(tmp_path):
    with pytest.raises(InputError, match="optimum"):
        write_coco(tmp_path, [])
