"""The generated blocks by name, and the pages with those blocks filled in."""

import re
from collections.abc import Callable
from pathlib import Path

from bench.report import controls, frontier, gallery, gpu, operators, overview, yardstick
from bench.report.overview import CLAIMS
from bench.report.results import Results

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.S)
SECTIONS: dict[str, Callable[[Results], str]] = {
    "headline": overview.headline,
    "provenance": overview.provenance,
    "whole-pool": lambda results: overview.ranking(results, "full"),
    "few-shot": lambda results: overview.ranking(results, "few-shot"),
    "latency": lambda results: overview.times(results, "latency"),
    "fit": lambda results: overview.times(results, "fit"),
    "frontier": frontier.errors,
    "frontier-times": frontier.times,
    "targets": yardstick.targets,
    "rivals": yardstick.rivals,
    "learned": yardstick.learned,
    "references": yardstick.references,
    "label-means": operators.against_the_mean,
    "few-labels": operators.few_labels,
    "operator-peers": operators.peers,
    "gpu": gpu.times,
    "gallery": gallery.outcomes,
    "failures": overview.failures,
    "verdicts": overview.verdicts,
    "training": controls.training,
    "physics": controls.physics,
    "classical": controls.classical,
}


def regenerated(results: Results) -> dict[Path, str]:
    """Every page as it should be. Each block must stand on exactly one."""
    blocks = {name: section(results) for name, section in SECTIONS.items()}
    blocks |= {name: claim(results).markdown() for name, claim in CLAIMS.items()}
    pages = {
        page: BLOCK.sub(lambda m: f"{m[1]}{blocks.pop(m[2])}\n{m[3]}", page.read_text("utf-8"))
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    }
    if blocks:
        raise LookupError(f"No page has the generated blocks {', '.join(blocks)}.")
    return pages
