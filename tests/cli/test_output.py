from types import SimpleNamespace

from hpcsel.cli import output


def test_each_activity_has_its_own_clock_and_a_brief_one_is_silent(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(output, "time", clock)
    terminal = output.Terminal()
    for now, activity, done in [  # noqa: B007
        (100, "fitting mean", 0),
        (101, "fitting mean", 10),
        (101, "fitting xgboost", 1),
        (105, "fitting xgboost", 3),
        (121, "fitting xgboost", 10),
    ]:
        terminal.advance(activity, done, 10)
    terminal.finish()
    assert capsys.readouterr().err.splitlines() == [
        "fitting xgboost: 3 of 10 (30%), ETA 0:00:14",
        "fitting xgboost: 10 of 10 (100%), ETA 0:00:00",
        "fitting xgboost: 10 of 10 (100%) in 0:00:20",
    ]
