"""The docs' examples run, and their links lead somewhere."""

import re

import pytest
from support import ROOT

from pipbench.harness.sweep.driver import make_jobs
from pipbench.harness.sweep.suite import read_suite

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        code
        for page in PAGES
        for code in re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize(
    "code", blocks("python"), ids=lambda code: code.strip().splitlines()[-1][:40]
)
def test_python_examples(code, stored):
    exec(code, {"__name__": "__main__"})


def test_the_example_suite(tmp_path):
    (suite,) = [code for code in blocks("toml") if "methods =" in code]
    (tmp_path / "suite.toml").write_text(suite)
    assert len(make_jobs(read_suite("suite.toml"))) == 14
