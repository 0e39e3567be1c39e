"""The docs' Python is run, their studies are checked, and their links lead somewhere."""

import re

import pytest

import hpcsel
from hpcsel.study.plan import read_plan
from tests.support import ROOT, write

PAGES = [ROOT / "README.md", ROOT / "store/README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a slice of the quickstart's store."""
    folder = tmp_path_factory.mktemp("docs")
    study = hpcsel.init("quickstart", folder)
    text = re.sub(r"(?m)^runs = \d+", "runs = 2", study.read_text())
    text = re.sub(r"(?m)^(samples|budget)_per_dim = \d+", r"\1_per_dim = 200", text)
    text = re.sub(r"(?m)^instances = .*", "instances = 1", text)
    hpcsel.run(write(study, text), folder / "store", evaluate=False)
    return folder


@pytest.mark.slow
@each_of([page for page in PAGES if page.parent.name != "tutorials"])  # they have their own tests
def test_examples_run(page, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)
    for text in blocks(page, "toml"):
        if text.startswith("name ="):
            assert read_plan(write(folder / "page.toml", text)).choices


@each_of(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
