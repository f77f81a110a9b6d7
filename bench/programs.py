"""The programs that benchmarks and tests start."""

import os
import shutil
import sys

PIPBENCH = [sys.executable, "-P", "-m", "pipbench.harness"]
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
