"""Makes the README's picture from the published results: `python -m bench.picture`."""

import os
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from bench.programs import CHROMIUM, PIPBENCH

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "leaderboard.png"
ONLY_THE_TABLE = ".bar { position: static } #overview { padding: 12px } .note { display: none }"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        command = [*PIPBENCH, "leaderboard", "-o", folder]
        empty = {"PIPBENCH_HOME": folder, "MLFLOW_TRACKING_URI": ""}
        subprocess.run(command, env=os.environ | empty, check=True)
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.goto(Path(folder, "index.html").as_uri())
        page.add_style_tag(content=ONLY_THE_TABLE)
        page.locator("#overview").screenshot(path=PICTURE)
