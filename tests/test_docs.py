"""The docs' examples run, their links and options exist, and their tables follow the records."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from support import ROOT, cli

from bench.report.pages import regenerated
from bench.report.results import Results
from pipbench.leaderboard.published import read_records

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@every_page
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)", page.read_text()):
        assert (page.parent / target).exists(), target
        assert not anchor or anchor in anchors(page.parent / target), anchor


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, stored):
    """In order, in one folder. A block that starts with a file's name is saved as that file."""
    Path("examples").symlink_to(ROOT / "examples")
    for language, code in examples(page):
        if name := re.match(r"# (\w+\.\w+)\n", code):
            Path(name[1]).write_text(code)
        elif language == "python":
            exec(code, {"__name__": "__main__"})
        else:
            for line in code.splitlines():
                program, *words = shlex.split(line, comments=True)
                assert program == "pipbench"
                # A whole suite takes minutes, so its runs are only checked and listed.
                assert cli(*words, *["--dry-run"] * (words[0] == "sweep")).stdout


@every_page
def test_every_command_and_option_that_a_page_shows_exists(page):
    shown = r"(?:`|^ +|^|run )pipbench ([a-z]+)((?:[^`#\n]|\n {8,}(?=[-\[]))*)"
    for command, rest in re.findall(shown, page.read_text(), re.M):
        if options := set(re.findall(r"--[a-z-]+", rest)):
            assert options <= set(re.findall(r"--[a-z-]+", cli(command, "--help").stdout)), rest


def test_the_tables_and_headline_figures_are_those_of_the_published_records():
    for page, text in regenerated(Results(read_records())).items():
        assert page.read_text() == text, "Run: python -m bench.report"


def test_the_changelog_and_the_citation_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
