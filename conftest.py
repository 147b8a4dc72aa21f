"""What the tests of every folder share."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent


@pytest.fixture(scope="session")
def shared_file():
    """Finds a file that the project may not hold a copy of, or skips the test."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is third-party data that is not part of this repository")
        return path

    return find


@pytest.fixture(scope="session")
def nodrop_program():
    return str(Path(sys.executable).with_name("nodrop"))


@pytest.fixture
def cli(nodrop_program, tmp_path):
    """Runs `nodrop` in an empty folder, as a user would, and checks its exit status."""

    def run(*arguments, status=0, **options):
        options = {"cwd": tmp_path, "timeout": 300, **options}
        argv = [nodrop_program, *map(str, arguments)]
        done = subprocess.run(argv, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def cli_json(cli):
    """The same, with --json."""
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)
