import pytest

from tests.experiments.support import assert_files_rebuilt, numbers, tables


@pytest.mark.slow
def test_the_tables_and_figures(tiny):
    found = tables(tiny("experiments.portfolio"))
    assert found["Mean relative ERT"].loc["virtual best", "Features charged"].startswith("1.000")
    typical = numbers(found["The typical problem"])
    assert typical.loc["single best", "Over the single best's"] == 1
    assert typical.loc["virtual best, charged", "Choices that never hit"] == 0
    assert (typical["The same, features free"] <= typical["Over the single best's"]).all()
    assert len(found["contributions"]) == len(found["critical-difference"]) == 10
    assert_files_rebuilt("portfolio")
