"""Make an environment in .venv, and run every check and test in it. Needs only Python 3.11+."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

CHECKS = [
    ["python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", ".[dev]"],
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["lint-imports"],
    ["mypy"],
    ["pytest", "--quiet", *sys.argv[1:]],
]

if __name__ == "__main__":
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for program, *arguments in CHECKS:
        print("$", program, *arguments, flush=True)
        if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
            sys.exit(status)
