import pytest

from experiments import portfolio


@pytest.mark.slow
def test_the_pages_parts_are_rebuilt_from_a_tiny_study(tmp_path, capsys):
    text = portfolio.PRESET.read_text()
    for full, tiny in {
        "runs = 3": "runs = 1",
        "budget_per_dim = 2000": "budget_per_dim = 150",
        "[2, 3, 5, 10]": "[2, 3]",
        '"1-24"': "[1, 2, 5, 8, 10, 14]",
        '"1-5"': "1",
        '"pairwise"': '{ name = "pairwise", trees = 1 }',
    }.items():
        assert full in text
        text = text.replace(full, tiny)
    (study := tmp_path / "tiny.toml").write_text(text)
    portfolio.main(tmp_path / "store", study, tmp_path)
    printed = capsys.readouterr().out
    assert "| virtual best | 1.000" in printed and "| virtual best, charged |" in printed
    published = {path.name for path in portfolio.RESULTS.glob("portfolio*")} - {"portfolio.md"}
    assert {path.name for path in tmp_path.glob("portfolio*")} == published
