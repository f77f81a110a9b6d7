"""`python -m bench.report` rewrites every generated block of the docs and the README."""

from bench.report.pages import regenerated
from bench.report.results import Results
from pipbench.leaderboard.published import read_records

if __name__ == "__main__":
    for page, text in regenerated(Results(read_records())).items():
        if text != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print(f"Rewrote {page.name}")
