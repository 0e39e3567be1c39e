"""No page of results, and no script behind one, is without a test."""

import re
from pathlib import Path

import pytest

from experiments.pages import RESULTS
from tests.support import ROOT

HERE = Path(__file__).parent


def scripts_named(*pages):
    text = "".join(page.read_text("utf-8") for page in pages)
    return {
        name.replace("/", ".").removesuffix(".py")
        for name in re.findall(r"python (?:-m )?(experiments[./][\w./]*\w)", text)
    }


def scripts_run(*tests):
    text = "".join(test.read_text("utf-8") for test in tests)
    return set(re.findall(r'tiny\(\s*"(experiments\.[\w.]+)"', text))


@pytest.mark.parametrize("page", sorted(RESULTS.glob("*.md")), ids=lambda page: page.name)
def test_a_page_has_a_test_that_runs_its_scripts(page):
    test = HERE / f"test_{page.stem.replace('-', '_')}.py"
    assert test.exists(), f"{page.name} needs {test.name}, which runs its scripts with --tiny"
    assert scripts_named(page), f"{page.name} does not say how to reproduce it"
    assert scripts_named(page) <= scripts_run(test)


def test_every_script_is_named_by_a_page_and_run_by_a_test():
    scripts = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__main__")
        for file in ROOT.glob("experiments/**/*.py")
        if '__name__ == "__main__"' in file.read_text("utf-8")
    }
    assert scripts_named(ROOT / "README.md", *ROOT.glob("docs/**/*.md")) == scripts
    assert scripts_run(*HERE.glob("test_*.py")) == scripts
