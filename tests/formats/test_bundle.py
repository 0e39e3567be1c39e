import shutil
import tarfile

import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.formats import bundle
from tests.formats.outside_files import coco_log, write


@pytest.fixture
def logs(tmp_path):
    write(tmp_path / "logs/A/._f1_2.info", "\0\5funcId")
    return coco_log(tmp_path / "logs/A").parent


@pytest.mark.parametrize("form", ["zip", "gztar", "tar", "xztar"])
def test_a_packed_file_reads_as_its_folder_and_leaves_nothing_behind(logs, tmp_path, form):
    packed = shutil.make_archive(tmp_path / "packed", form, logs)
    before = set(tmp_path.rglob("*"))
    assert hpcsel.load(packed).runs.equals(hpcsel.load(logs).runs)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize("kept", [0, 0.5, -4])
def test_a_truncated_download_is_refused(logs, tmp_path, form, kept):
    packed = tmp_path / shutil.make_archive(tmp_path / "packed", form, logs)
    content = packed.read_bytes()
    packed.write_bytes(content[: kept if kept < 0 else int(kept * len(content))])
    with pytest.raises(InputError, match=r"packed.*damaged"):
        hpcsel.load(packed)


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES"])
def test_the_limits_hold(logs, tmp_path, monkeypatch, form, limit):
    packed = shutil.make_archive(tmp_path / "packed", form, logs)
    monkeypatch.setattr(bundle, limit, 2)
    with pytest.raises(InputError, match="which is the limit"):
        hpcsel.load(packed)


def test_paths_that_lead_outside_are_not_followed(logs, tmp_path):
    index = logs / "A/f1_2.info"
    shutil.move(logs / "A/data_f1", tmp_path / "data_f1")
    index.write_bytes(index.read_bytes().replace(b"data_f1", b"../../data_f1"))
    with pytest.raises(InputError, match="is missing"):
        hpcsel.load(logs)


def test_a_folder_of_packed_files_holds_a_source_each(tmp_path):
    (tmp_path / "all").mkdir()
    for name in "AB":
        with tarfile.open(tmp_path / f"all/{name}.tgz", "w:gz") as tar:
            tar.add(coco_log(tmp_path / name, name=name), name)
    assert list(hpcsel.load(tmp_path / "all").performance()) == ["A", "B"]


def test_a_folder_without_results_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no logs of COCO"):
        hpcsel.load(tmp_path)
    with pytest.raises(InputError, match="there is no file"):
        hpcsel.load(tmp_path / "absent.tgz")
