import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of corpora that are not part of the project."""
    folder = os.environ.get("ARCBRAID_DATA")
    if not folder:
        pytest.skip("ARCBRAID_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def cases():
    """Small awkward inputs."""
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def run():
    """Run the command in a process of its own."""

    def run(*arguments, stdin="", **options):
        command = [sys.executable, "-m", "arcbraid", *map(str, arguments)]
        return subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", check=False, **options
        )

    return run
