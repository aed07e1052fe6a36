import json
import os
import subprocess
from pathlib import Path

import pytest

# Some tests load these in their own process.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
ROOT = Path(__file__).resolve().parents[2]


class Passproof:
    """Runs a passproof program in a scratch folder."""

    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def __call__(self, *arguments, status=0):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def passproof(tmp_path):
    return Passproof(ROOT / "build/bin/passproof", tmp_path)


@pytest.fixture
def built(tmp_path):
    """Another program of the build, such as faults/NAME."""
    return lambda path: Passproof(ROOT / "build" / path, tmp_path)
